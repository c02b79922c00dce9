import { clamp } from "shared/times.js";

const MIN_SPAN_SECONDS = 2;

/** The visible interval of a recording, and its mapping to `width` CSS pixels. Dispatches "change". */
export class Viewport extends EventTarget {
  duration = 1;
  start = 0;
  span = 1;
  width = 1;

  get end() {
    return this.start + this.span;
  }

  /** Set the recording's duration. A view of the whole recording stays whole. */
  setDuration(duration) {
    const span = this.span === this.duration ? Infinity : this.span;
    this.duration = duration || 1;
    this.showInterval(this.start, span);
  }

  showInterval(start, span = this.span) {
    this.span = this.#clampSpan(span);
    this.start = clamp(start, 0, this.duration - this.span);
    this.dispatchEvent(new Event("change"));
  }

  centreOn(time, span = this.span) {
    this.showInterval(time - span / 2, span);
  }

  /** Divide the span by `factor`, keeping `anchorTime` at the same pixel. */
  zoomBy(factor, anchorTime) {
    const span = this.#clampSpan(this.span / factor);
    this.showInterval(anchorTime - ((anchorTime - this.start) * span) / this.span, span);
  }

  containsTime(time) {
    return this.start <= time && time <= this.end;
  }

  getX(time) {
    return ((time - this.start) / this.span) * this.width;
  }

  getTime(x) {
    return this.start + (x / this.width) * this.span;
  }

  #clampSpan(span) {
    return Math.min(Math.max(span, MIN_SPAN_SECONDS), this.duration);
  }
}
