import { SpectrogramLane, TileCache, WaveformLane } from "review/signal-lanes.js";
import { ClassLane, MomentLane } from "shared/lanes.js";
import { Timeline } from "shared/timeline.js";
import { clamp, describeEvent, formatInterval } from "shared/times.js";

const DEFAULT_SPAN_SECONDS = 20;
// Revealing an entry keeps the user's zoom up to this span.
const MAX_KEPT_SPAN_SECONDS = 60;
const REVEAL_MARGIN_SECONDS = 2;
const MIN_SPECTROGRAM_HEIGHT = 100;
const MAX_SPECTROGRAM_HEIGHT = 520;
// The page's height without its lanes.
const CONTROLS_HEIGHT = 315;
const CURVE_LANE_HEIGHT = 46;
const RANGE_COLOUR = "#868e96";
const VERDICT_SYMBOLS = { accepted: "✓", rejected: "✕", unsure: "?" };
const MIN_SYMBOL_WIDTH = 12;

/** A class's events, drawn by verdict: solid if accepted, grey if rejected, and outlined otherwise. */
class VerdictLane extends ClassLane {
  selectedId = null;

  constructor(lane) {
    super(lane);
    this.height = Math.min(this.height, CURVE_LANE_HEIGHT);
  }

  describeItem(event) {
    return describeEvent(event) + (event.verdict ? `, ${event.verdict}` : "");
  }

  paintEvent(context, { left, top, width, height }, { id, verdict }, theme) {
    context.fillStyle = verdict === "rejected" ? theme.text : this.colour;
    context.globalAlpha = verdict === "accepted" ? 1 : 0.3;
    context.fillRect(left, top, width, height);
    context.globalAlpha = 1;
    context.strokeStyle = id === this.selectedId ? theme.strong : this.colour;
    context.lineWidth = id === this.selectedId ? 2.5 : 1;
    if (!verdict || id === this.selectedId) context.strokeRect(left + 0.5, top + 0.5, width - 1, height - 1);
    if (!verdict || width < MIN_SYMBOL_WIDTH) return;
    context.fillStyle = verdict === "accepted" ? "#fff" : theme.text;
    context.textAlign = "center";
    context.fillText(VERDICT_SYMBOLS[verdict], left + width / 2, top + height / 2 + 1);
  }
}

class RangeLane extends ClassLane {
  constructor() {
    super({ label: "reviewed", colour: RANGE_COLOUR });
  }

  describeItem(range) {
    return `Completely labelled, ${formatInterval(range)}`;
  }
}

/** The timeline of the review page: its lanes, and the gestures that select, draw and resize. */
export class Chart {
  timeline;
  #workspace;
  #editor;
  #player;
  #settings;
  #tiles;
  #waveformLane;
  #spectrogramLane;
  #classLanes = new Map();
  #momentLane = new MomentLane();
  #rangeLane = new RangeLane();

  /** `settings` has the server's `tileSeconds` and `frequencyTicks`. */
  constructor(workspace, editor, player, settings) {
    this.#workspace = workspace;
    this.#editor = editor;
    this.#player = player;
    this.#settings = settings;
    const timeline = (this.timeline = new Timeline({
      onClick: (point) => this.#handleClick(point),
      onDragStart: (point) => this.#startDrag(point),
      getCursor: (point) => this.#getCursor(point),
    }));
    workspace.addEventListener("open", () => {
      this.#tiles = new TileCache(workspace.recording.id, settings.tileSeconds, timeline.schedulePaint);
      this.#createLanes();
      timeline.viewport.showInterval(0, MAX_KEPT_SPAN_SECONDS);
    });
    workspace.addEventListener("analysis", () => this.#createLanes());
    workspace.addEventListener("change", () => this.#updateLanes());
    workspace.addEventListener("reveal", () => this.#showSelection());
    addEventListener("resize", () => this.#updateLanes());
    player.addEventListener("seek", () => timeline.setTime(player.time, true));
    player.addEventListener("update", () => timeline.setTime(player.time));
  }

  #createLanes() {
    const { analysis } = this.#workspace;
    this.#waveformLane = new WaveformLane(this.#tiles, analysis?.level);
    this.#spectrogramLane = new SpectrogramLane(this.#tiles, this.#settings.frequencyTicks);
    this.#classLanes = new Map(analysis?.lanes.map((lane) => [lane.label, new VerdictLane({ ...lane, events: [] })]));
    this.#updateLanes();
  }

  #updateLanes() {
    const { recording, colours, events, moments, ranges, selection } = this.#workspace;
    if (!recording) return;
    const eventsByLabel = Map.groupBy(events, ({ label }) => label);
    for (const [label, colour] of colours) {
      if (!this.#classLanes.has(label)) this.#classLanes.set(label, new VerdictLane({ label, colour }));
      Object.assign(this.#classLanes.get(label), { events: eventsByLabel.get(label) ?? [], selectedId: selection?.id });
    }
    this.#rangeLane.events = ranges;
    this.#momentLane.setMoments(
      moments.filter(({ kept }) => kept).map((moment, index) => ({ ...moment, rank: index + 1 })),
    );
    const classLanes = [...colours.keys()].map((label) => this.#classLanes.get(label));
    const otherLanes = [this.#waveformLane, ...classLanes, this.#rangeLane, this.#momentLane];
    this.#fitSpectrogram(otherLanes);
    this.timeline.setLanes(otherLanes.toSpliced(1, 0, this.#spectrogramLane), recording.duration);
    this.timeline.setSelection(selection);
  }

  /** Give the spectrogram the height that the window has left, up to a quarter of the window's width. */
  #fitSpectrogram(otherLanes) {
    const usedHeight = otherLanes.reduce((total, { height }) => total + height, CONTROLS_HEIGHT);
    const height = Math.round(Math.min(innerHeight - usedHeight, innerWidth / 4));
    this.#spectrogramLane.height = clamp(height, MIN_SPECTROGRAM_HEIGHT, MAX_SPECTROGRAM_HEIGHT);
  }

  #showSelection() {
    const { viewport } = this.timeline;
    const { start, end } = this.#workspace.selection;
    const span = viewport.span < MAX_KEPT_SPAN_SECONDS ? viewport.span : DEFAULT_SPAN_SECONDS;
    viewport.centreOn((start + end) / 2, Math.max(span, end - start + 2 * REVEAL_MARGIN_SECONDS));
  }

  #handleClick({ item, time }) {
    if (item) this.#workspace.revealEntry(item);
    else this.#player.playFrom(time);
  }

  #getCursor(point) {
    if (this.#findFixedEdge(point) !== undefined) return "col-resize";
    return this.#canDraw(point) && !point.item ? "crosshair" : "";
  }

  #canDraw({ lane }) {
    return lane?.isSignal || lane instanceof ClassLane;
  }

  /** If `point` is on an edge of the selection, return the time of its other edge. */
  #findFixedEdge(point) {
    const { selection } = this.#workspace;
    if (!selection || !(this.#canDraw(point) || point.lane === this.#momentLane)) return undefined;
    const [toStart, toEnd] = [selection.start, selection.end].map((time) =>
      Math.abs(this.timeline.viewport.getX(time) - point.x),
    );
    if (Math.min(toStart, toEnd) > point.tolerance) return undefined;
    return toStart < toEnd ? selection.end : selection.start;
  }

  /** Drag an edge of the selection, or draw: an event in a class's lane, a range in "reviewed", else an interval. */
  #startDrag(point) {
    const editor = this.#editor;
    const fixedEdge = this.#findFixedEdge(point);
    if (fixedEdge === undefined && !this.#canDraw(point)) return undefined;
    let interval;
    const restoreOutline = () => this.timeline.setSelection(this.#workspace.selection);
    return {
      move: (time) => this.timeline.setSelection((interval = editor.createInterval(fixedEdge ?? point.time, time))),
      cancel: restoreOutline,
      drop: () => {
        restoreOutline();
        if (fixedEdge !== undefined) return editor.setEdges(interval.start, interval.end);
        editor.selectInterval(interval.start, interval.end);
        if (point.lane === this.#rangeLane) editor.markReviewed();
        else if (point.lane instanceof VerdictLane) editor.setVerdict("accepted", point.lane.label);
      },
    };
  }
}
