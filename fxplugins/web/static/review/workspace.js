import { requestJson, runJob } from "review/api.js";
import { compareByStart, createProposal, getEntries, mergeEvents, toItem } from "review/entries.js";
import { showMessage, TaskSlot, UserError } from "review/status.js";

const NEW_LABEL_COLOURS = ["#8e6bbf", "#d55e00", "#1b9e9e", "#cc79a7", "#a6761d", "#56b4e9"];

/**
 * The open recording, its entries and the selection, which every panel shows.
 *
 * Dispatches "open" for another recording, "analysis" for new detections, "change" when the entries or the
 * selection change, and "reveal" when the selection is to be shown and played.
 */
export class Workspace extends EventTarget {
  recording = null;
  analysis = null;
  events = [];
  ranges = [];
  /** The saved moments in the order of the edit or, if none are saved, the suggested ones. */
  moments = [];
  selection = null;
  /** The colour of each class's label, and of each label that the user has added. */
  colours;
  #proposals = [];
  #suggestedMoments = [];
  #analysisSlot = new TaskSlot("recording-tasks", { isCancellable: false });
  #opening = null;
  #latestSelectionRequest = null;

  constructor(store, classes) {
    super();
    this.store = store;
    this.colours = new Map(classes.map(({ label, colour }) => [label, colour]));
    store.addEventListener("change", () => this.#rebuildEntries());
  }

  get labels() {
    return [...this.colours.keys()];
  }

  /** Return the known label that equals `text` apart from case and spacing, or else the trimmed text. */
  resolveLabel(text) {
    const label = text.toWellFormed().normalize().trim().replaceAll(/\s+/g, " ");
    return this.labels.find((known) => known.toLowerCase() === label.toLowerCase()) ?? label;
  }

  getColour(label) {
    return this.colours.get(label) ?? NEW_LABEL_COLOURS[0];
  }

  /** Open a recording, and start its analysis. If several are requested at once, the last one wins. */
  openRecording(id) {
    if (this.#opening?.id !== id) this.#opening = { id, promise: this.#loadRecording(id) };
    return this.#opening.promise;
  }

  async #loadRecording(id) {
    const [recording] = await Promise.all([
      requestJson(`recordings/${id}`).catch((error) => {
        // A later request may already have replaced this one.
        if (this.#opening?.id === id) this.#opening = null;
        throw error;
      }),
      this.store.loadRecording(id),
    ]);
    if (this.#opening?.id !== id) return;
    Object.assign(this, { recording, analysis: null, selection: null });
    this.#proposals = [];
    this.#suggestedMoments = [];
    this.store.loadRecording(id, { poll: true });
    this.dispatchEvent(new Event("open"));
    this.#rebuildEntries();
    this.analyseRecording();
  }

  /** Fetch the detections of the open recording, with the classes as they are now. */
  async analyseRecording() {
    const { id } = this.recording;
    const analysis = await this.#analysisSlot.run("Detecting", (task) => runJob(`recordings/${id}/analysis`, {}, task));
    this.analysis = analysis;
    this.recording.duration = analysis.duration;
    this.#proposals = analysis.lanes.flatMap(({ label, events }) =>
      events.map(([start, end, confidence]) => createProposal(id, { start, end, label, confidence })),
    );
    for (const { label, colour } of analysis.lanes) this.colours.set(label, colour);
    this.#rebuildEntries();
    this.dispatchEvent(new Event("analysis"));
  }

  setSuggestedMoments(moments) {
    this.#suggestedMoments = moments;
    this.#rebuildEntries();
  }

  requireSelection() {
    if (!this.selection) throw new UserError("Select an event, or drag across the spectrogram, first.");
    return this.selection;
  }

  /** Return the selection's index in `entries`, or -1. */
  findSelectionIndex(entries) {
    const { selection } = this;
    return entries.findIndex(({ id, recordingId }) => id === selection?.id && recordingId === selection.recordingId);
  }

  /** Select an entry of the open recording, or nothing. */
  setSelection(entry) {
    this.#latestSelectionRequest = entry;
    this.selection = entry;
    this.dispatchEvent(new Event("change"));
  }

  /** Select an entry of any recording, bring it into view and, unless `play` is false, play it. */
  async revealEntry(entry, { play = true } = {}) {
    if (entry.recordingId !== this.#opening?.id || entry.recordingId !== this.recording?.id) {
      // Until the recording is open, shortcuts must not act on the previous selection.
      this.setSelection(null);
      this.#latestSelectionRequest = entry;
      await this.openRecording(entry.recordingId);
      if (this.#latestSelectionRequest !== entry) return;
    }
    this.setSelection(this.#refreshEntry(entry));
    if (this.selection) this.dispatchEvent(new CustomEvent("reveal", { detail: { play } }));
  }

  /** Save entries of the open recording and delete others, as one action. */
  commit(description, { saved = [], deleted = [] }) {
    const { id } = this.recording;
    // The first edit of a moment also saves the other suggestions, which are part of the same list.
    const isMomentEdit = [...saved, ...deleted].some(({ type }) => type === "moment");
    const changes = Object.fromEntries([
      ...[...(isMomentEdit ? this.#getUnsavedMoments() : []), ...saved].map((entry) => [entry.id, toItem(entry)]),
      ...deleted.map((entry) => [entry.id, null]),
    ]);
    this.store.commit(id, changes, { description, entry: saved[0] ?? deleted[0] });
    showMessage(description);
  }

  undo() {
    this.#showReverted("Undone", this.store.undo());
  }

  redo() {
    this.#showReverted("Redone", this.store.redo());
  }

  #showReverted(verb, context) {
    if (!context) return;
    showMessage(`${verb}: ${context.description}`);
    this.revealEntry(context.entry, { play: false });
  }

  #getUnsavedMoments() {
    const items = this.store.getItems(this.recording.id);
    return this.moments.filter(({ id }) => !items.has(id));
  }

  /** Return the current state of `entry`, or null if it was deleted. */
  #refreshEntry(entry) {
    if (!entry || entry.type === "interval") return entry;
    const current = [this.events, this.ranges, this.moments].flat().find(({ id }) => id === entry.id);
    // A search match is not among the detections, so it is restored from its `detection`.
    return current ?? (entry.detection ? { ...entry, ...entry.detection, verdict: null } : null);
  }

  #rebuildEntries() {
    if (!this.recording) return;
    const { id } = this.recording;
    const getSaved = (type) => getEntries(this.store.getItems(id), id, type);
    this.ranges = getSaved("range").sort(compareByStart);
    this.events = mergeEvents(getSaved("event"), this.ranges, this.#proposals);
    const savedMoments = getSaved("moment").sort((a, b) => a.position - b.position || compareByStart(a, b));
    this.moments = savedMoments.length ? savedMoments : this.#suggestedMoments;
    for (const { label } of this.events) {
      if (!this.colours.has(label))
        this.colours.set(label, NEW_LABEL_COLOURS[this.colours.size % NEW_LABEL_COLOURS.length]);
    }
    this.selection = this.#refreshEntry(this.selection);
    this.dispatchEvent(new Event("change"));
  }
}
