import { observeAppearance, readTheme, resetCanvas } from "shared/canvas.js";
import { createElement, getElement, throttleToFrame } from "shared/dom.js";
import { AxisLane } from "shared/lanes.js";
import { Overview } from "shared/overview.js";
import { clamp, formatTime, formatWholeSeconds } from "shared/times.js";
import { Viewport } from "shared/viewport.js";

const DRAG_THRESHOLD = 4;
const MOUSE_TOLERANCE = 5;
const TOUCH_TOLERANCE = 14;
// Wheel delta that zooms by a factor of e. A touchpad's pinch arrives as small deltas with `ctrlKey`.
const WHEEL_ZOOM_DELTA = 300;
const PINCH_ZOOM_DELTA = 100;
// Where the playhead lands, as a fraction of the span, when the viewport follows it.
const FOLLOW_OFFSET = 0.1;

/**
 * Zoomable lanes with a playhead, a tooltip and an overview.
 *
 * The handlers receive a point: `{ x, y, tolerance, time, lane, item }`. `onClick(point)` is required.
 * `onDragStart(point)` may return `{ move(time), drop(), cancel() }`; otherwise a drag pans.
 * `getCursor(point)` may return a CSS cursor.
 */
export class Timeline {
  viewport = new Viewport();
  #element = getElement("timeline");
  #overview = new Overview(this.viewport);
  #handlers;
  #rows = [];
  #time = 0;
  #hoverPosition = null;
  #selection = null;
  schedulePaint = throttleToFrame(() => this.#paint());

  constructor(handlers) {
    this.#handlers = handlers;
    this.viewport.addEventListener("change", this.schedulePaint);
    observeAppearance(this.#element, this.schedulePaint);
    this.#addPointerListeners();
    this.#element.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    getElement("zoom-in").addEventListener("click", this.shortcuts["+"]);
    getElement("zoom-out").addEventListener("click", this.shortcuts["-"]);
    getElement("zoom-all").addEventListener("click", this.shortcuts[0]);
  }

  get shortcuts() {
    return {
      "+": () => this.#zoomBy(2),
      "=": () => this.#zoomBy(2),
      "-": () => this.#zoomBy(0.5),
      0: () => this.viewport.showInterval(0, Infinity),
    };
  }

  setLanes(lanes, duration) {
    let bottom = 0;
    this.#rows = [new AxisLane(), ...lanes].map((lane) => ({ lane, top: (bottom += lane.height) - lane.height }));
    getElement("lane-names").replaceChildren(...this.#rows.map(({ lane }) => createLaneName(lane)));
    this.#element.ariaValueMax = duration;
    this.viewport.setDuration(duration);
    this.#overview.setLanes(lanes);
  }

  /** Move the playhead. The viewport follows it, unless the user had already panned away from it. */
  setTime(time, follow = this.viewport.containsTime(this.#time)) {
    this.#time = time;
    const { viewport } = this;
    if (follow && !viewport.containsTime(time)) viewport.showInterval(time - viewport.span * FOLLOW_OFFSET);
    this.#element.ariaValueNow = time.toFixed(1);
    this.#element.ariaValueText = formatWholeSeconds(time);
    this.#positionOverlays();
  }

  /** Outline `{ start, end }` across the lanes, or nothing if `interval` is null. */
  setSelection(interval) {
    this.#selection = interval;
    this.#positionOverlays();
  }

  #zoomBy(factor) {
    const { viewport } = this;
    viewport.zoomBy(factor, viewport.containsTime(this.#time) ? this.#time : viewport.start + viewport.span / 2);
  }

  #getPosition(event) {
    const { left, top } = this.#element.getBoundingClientRect();
    const tolerance = event.pointerType === "touch" ? TOUCH_TOLERANCE : MOUSE_TOLERANCE;
    return { x: event.clientX - left, y: event.clientY - top, tolerance };
  }

  #getPoint(position) {
    const lane = this.#rows.findLast((row) => row.top <= position.y)?.lane;
    const time = clamp(this.viewport.getTime(position.x), 0, this.viewport.duration);
    return { ...position, time, lane, item: lane?.findItem?.(position, this.viewport) };
  }

  #addPointerListeners() {
    const element = this.#element;
    let gesture = null;
    element.addEventListener("pointerdown", (event) => {
      if (event.button || !event.isPrimary) return;
      gesture = { origin: this.#getPoint(this.#getPosition(event)), drag: null };
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove", (event) => {
      if (!event.isPrimary) return;
      const position = this.#getPosition(event);
      if (gesture && Math.abs(position.x - gesture.origin.x) > DRAG_THRESHOLD) {
        gesture.drag ??= this.#handlers.onDragStart?.(gesture.origin) ?? this.#startPan(gesture.origin);
      }
      gesture?.drag?.move(this.#getPoint(position).time, position.x);
      this.#setHoverPosition(position);
    });
    element.addEventListener("pointerup", (event) => {
      if (!gesture || !event.isPrimary) return;
      const { drag, origin } = gesture;
      gesture = null;
      if (drag) drag.drop?.();
      else this.#handlers.onClick(origin);
    });
    element.addEventListener("pointercancel", () => {
      gesture?.drag?.cancel?.();
      gesture = null;
    });
    element.addEventListener("pointerleave", () => this.#setHoverPosition(null));
  }

  #startPan(origin) {
    const { viewport } = this;
    return { move: (_, x) => viewport.showInterval(origin.time - (x / viewport.width) * viewport.span) };
  }

  #handleWheel(event) {
    const { viewport } = this;
    const isHorizontal = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    // When fully zoomed out, the wheel scrolls the page.
    if (!isHorizontal && !event.ctrlKey && event.deltaY > 0 && viewport.span === viewport.duration) return;
    event.preventDefault();
    if (isHorizontal) {
      viewport.showInterval(viewport.getTime(event.deltaX || event.deltaY));
    } else {
      const factor = Math.exp(-event.deltaY / (event.ctrlKey ? PINCH_ZOOM_DELTA : WHEEL_ZOOM_DELTA));
      viewport.zoomBy(factor, viewport.getTime(this.#getPosition(event).x));
    }
  }

  #setHoverPosition(position) {
    this.#hoverPosition = position;
    const tooltip = getElement("tooltip");
    tooltip.hidden = !position;
    if (!position) return;
    const point = this.#getPoint(position);
    tooltip.textContent = point.item ? point.lane.describeItem(point.item) : formatTime(point.time);
    tooltip.style.left = `${clamp(point.x - tooltip.offsetWidth / 2, 0, this.viewport.width - tooltip.offsetWidth)}px`;
    this.#element.style.cursor = this.#handlers.getCursor?.(point) ?? "";
  }

  #positionOverlays() {
    const { viewport } = this;
    // Browsers limit lengths, and a five-hour recording at full zoom would exceed the limit.
    const getClampedX = (time) => clamp(viewport.getX(time), -viewport.width, 2 * viewport.width);
    getElement("playhead").style.translate = `${getClampedX(this.#time)}px`;
    const outline = getElement("selection");
    outline.hidden = !this.#selection;
    if (!this.#selection) return;
    const left = getClampedX(this.#selection.start);
    outline.style.left = `${left}px`;
    outline.style.width = `${getClampedX(this.#selection.end) - left}px`;
  }

  #paint() {
    const { viewport } = this;
    const canvas = this.#element.querySelector("canvas");
    viewport.width = this.#element.clientWidth || 1;
    const theme = readTheme(canvas);
    const context = resetCanvas(canvas);
    for (const { lane, top } of this.#rows) {
      context.save();
      context.translate(0, top);
      context.fillStyle = theme.line;
      context.fillRect(0, lane.height - 1, viewport.width, 1);
      lane.paint(context, viewport, theme);
      context.restore();
    }
    getElement("visible-range").textContent =
      `${formatWholeSeconds(viewport.start)} to ${formatWholeSeconds(viewport.end)}`;
    this.#positionOverlays();
    this.#setHoverPosition(this.#hoverPosition);
  }
}

function createLaneName({ label, height, colour = "transparent" }) {
  const name = createElement("div", { className: "swatch", title: label }, createElement("span", {}, label));
  name.style.height = `${height}px`;
  name.style.setProperty("--colour", colour);
  return name;
}
