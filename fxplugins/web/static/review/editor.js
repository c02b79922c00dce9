import { containsMidpoint } from "review/entries.js";
import { UserError } from "review/status.js";
import { clamp, formatTime } from "shared/times.js";

const MIN_INTERVAL_SECONDS = 0.02;
const NEW_INTERVAL_SECONDS = 1;
const VERDICT_DESCRIPTIONS = { accepted: "Accepted", rejected: "Rejected", unsure: "Unsure of" };

function roundToMilliseconds(seconds) {
  return Math.round(seconds * 1000) / 1000;
}

/** Throw a `UserError` unless the review file can store the labels of `event` and of its detection. */
function checkEventLabels({ label, detection }) {
  if (detection?.label === "") throw new UserError('Name the sound under "Label as" first.');
  if (!label) throw new UserError("Type a label first.");
  if (label.endsWith("?")) throw new UserError('A label cannot end in "?". Choose Unsure instead.');
}

/** The commands that change the selection or its item. `getQueue()` returns the entries of the visible list. */
export class Editor {
  /** The label that a drawn interval gets when it is accepted. */
  defaultLabel;
  #workspace;
  #getQueue;

  constructor(workspace, getQueue) {
    this.#workspace = workspace;
    this.#getQueue = getQueue;
    this.defaultLabel = workspace.labels[0];
  }

  /** Return the edges in order, rounded, inside the recording and at least `MIN_INTERVAL_SECONDS` apart. */
  createInterval(firstEdge, secondEdge) {
    const { duration } = this.#workspace.recording;
    const start = clamp(Math.min(firstEdge, secondEdge), 0, duration - MIN_INTERVAL_SECONDS);
    const end = clamp(Math.max(firstEdge, secondEdge), start + MIN_INTERVAL_SECONDS, duration);
    return { start: roundToMilliseconds(start), end: roundToMilliseconds(end) };
  }

  /** Select an interval that is not an item. */
  selectInterval(start, end = start + NEW_INTERVAL_SECONDS) {
    const recordingId = this.#workspace.recording.id;
    this.#workspace.setSelection({ type: "interval", recordingId, ...this.createInterval(start, end) });
  }

  /** Play the next entry of the queue if `direction` is 1, or the previous one if it is -1. */
  selectAdjacent(direction) {
    const queue = this.#getQueue();
    const index = this.#workspace.findSelectionIndex(queue);
    const entry = index < 0 ? (queue.find(({ verdict }) => !verdict) ?? queue[0]) : queue[index + direction];
    if (entry) this.#workspace.revealEntry(entry);
  }

  /** Give the selection a verdict, and `label` if one is given. After a queued entry, go on to the next open one. */
  setVerdict(verdict, label) {
    const workspace = this.#workspace;
    const selection = workspace.requireSelection();
    const queue = this.#getQueue();
    const index = workspace.findSelectionIndex(queue);
    if (selection.type === "range") throw new UserError("A reviewed range takes no verdict.");
    if (selection.type === "moment") {
      if (label !== undefined || verdict === "unsure") throw new UserError("A moment can only be kept or dropped.");
      this.setMomentKept(selection, verdict === "accepted");
      if (index >= 0) this.selectAdjacent(1);
      return;
    }
    const drawn = selection.type === "interval" && { type: "event", id: crypto.randomUUID(), detection: null };
    const event = { ...selection, ...drawn, verdict, label: label ?? selection.label ?? this.defaultLabel };
    checkEventLabels(event);
    workspace.commit(`${VERDICT_DESCRIPTIONS[verdict]} ${event.label} at ${formatTime(event.start)}`, {
      saved: [event],
    });
    if (drawn) {
      this.defaultLabel = event.label;
      workspace.setSelection(event);
    } else if (index >= 0) {
      const next = [...queue.slice(index + 1), ...queue.slice(0, index)].find((entry) => !entry.verdict);
      if (next) workspace.revealEntry(next);
    }
  }

  setMomentKept(moment, kept) {
    const description = `${kept ? "Kept" : "Dropped"} the moment at ${formatTime(moment.start)}`;
    this.#workspace.commit(description, { saved: [{ ...moment, kept }] });
  }

  /** Move the selection's edges. Correcting an event that has no verdict accepts it. */
  setEdges(start, end) {
    const selection = this.#workspace.requireSelection();
    if (selection.type === "interval") return this.selectInterval(start, end);
    const entry = { ...selection, ...this.createInterval(start, end) };
    if (entry.type === "event") {
      checkEventLabels(entry);
      entry.verdict ??= "accepted";
    }
    this.#workspace.commit(`Moved the edges of the ${entry.type} at ${formatTime(entry.start)}`, { saved: [entry] });
  }

  /** Move the selection's start to `time`. With no selection, or past its end, start a new interval. */
  setStart(time) {
    const { selection } = this.#workspace;
    if (selection && time < selection.end) this.setEdges(time, selection.end);
    else this.selectInterval(time);
  }

  setEnd(time) {
    const { start } = this.#workspace.requireSelection();
    if (time <= start) throw new UserError(`The end must be after the start, ${formatTime(start)}.`);
    this.setEdges(start, time);
  }

  /** Delete the selected item. A detection returns to the queue. */
  deleteSelection() {
    const selection = this.#workspace.requireSelection();
    if (selection.type === "moment") return this.setMomentKept(selection, false);
    if (selection.type === "interval" || selection.verdict === null) return this.#workspace.setSelection(null);
    const description = `Removed the ${selection.detection ? "verdict" : selection.type} at ${formatTime(selection.start)}`;
    this.#workspace.commit(description, { deleted: [selection] });
  }

  /** Declare the selected time completely labelled, so that all but its accepted events is background. */
  markReviewed() {
    const { type, start, end, recordingId } = this.#workspace.requireSelection();
    if (type !== "interval") throw new UserError("Select the interval that you have reviewed first.");
    const range = { type: "range", id: crypto.randomUUID(), recordingId, start, end };
    const openCount = this.#workspace.events.filter((event) => !event.verdict && containsMidpoint(range, event)).length;
    const rejections = openCount ? `, rejecting its open detections (${openCount})` : "";
    this.#workspace.commit(`Marked ${formatTime(start)} to ${formatTime(end)} as reviewed${rejections}`, {
      saved: [range],
    });
    this.#workspace.setSelection(range);
  }

  /** Append the selection to the list of moments. */
  addMoment() {
    const { start, end, recordingId, label: selectionLabel } = this.#workspace.requireSelection();
    // An interval has no label, and a search match has an empty one until the sound is named.
    const label = selectionLabel || "moment";
    const position = (this.#workspace.moments.at(-1)?.position ?? 0) + 1;
    const moment = { type: "moment", id: crypto.randomUUID(), recordingId, start, end, label, position };
    Object.assign(moment, { title: "", score: 1, kept: true });
    this.#workspace.commit(`Added a moment at ${formatTime(start)}`, { saved: [moment] });
    this.#workspace.setSelection(moment);
  }
}
