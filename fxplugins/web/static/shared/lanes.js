/**
 * The rows of a timeline.
 *
 * A lane has a `label`, a `height` in CSS pixels and `paint(context, viewport, theme)`, which draws from y = 0.
 * A lane with items also has `findItem(point, viewport)` and `describeItem(item)`.
 */
import { Series } from "shared/series.js";
import { clamp, describeEvent, formatInterval, formatTime, formatWholeSeconds } from "shared/times.js";

const TICK_SECONDS = [0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const MIN_TICK_SPACING = 66;
const TEXT_PADDING = 5;
const MOMENT_COLOUR = "#d6336c";
const BADGE_RADIUS = 4;
const EVENT_TOP = 5;
const EVENT_HEIGHT = 16;
const CURVE_OPACITY = 0.35;

/** Return the interval nearest to `point`, if one is within its tolerance. */
function findInterval(intervals, point, viewport) {
  let nearest;
  let minDistance = point.tolerance;
  for (const interval of intervals) {
    const distance = Math.max(viewport.getX(interval.start) - point.x, point.x - viewport.getX(interval.end), 0);
    if (distance < minDistance) [nearest, minDistance] = [interval, distance];
  }
  return nearest;
}

/** Fill the area under a series, which is `height` pixels high at its maximum, down to y = `baseline`. */
function paintSeries(context, points, baseline, height, { outline = false } = {}) {
  if (!points.length) return;
  context.beginPath();
  for (const [x, value] of points) context.lineTo(x, baseline - value * height);
  context.lineJoin = "bevel";
  if (outline) context.stroke();
  context.lineTo(points.at(-1)[0], baseline);
  context.lineTo(points[0][0], baseline);
  context.globalAlpha = CURVE_OPACITY;
  context.fill();
  context.globalAlpha = 1;
}

/** Call `paint(left, width, interval)` for intervals sorted by start, at most once for each pixel. */
export function paintIntervals(intervals, viewport, paint) {
  let paintedTo = -1;
  for (const interval of intervals) {
    const x = Math.floor(viewport.getX(interval.start));
    const left = Math.max(x, paintedTo);
    const right = Math.min(Math.max(Math.floor(viewport.getX(interval.end)), x + 1), viewport.width + 1);
    if (right <= left) continue;
    paint(left, right - left, interval);
    paintedTo = right;
  }
}

/** Time labels, and grid lines over the lanes below. */
export class AxisLane {
  label = "";
  height = 24;

  paint(context, viewport, theme) {
    const minSeconds = (MIN_TICK_SPACING / viewport.width) * viewport.span;
    const tick = TICK_SECONDS.find((seconds) => seconds >= minSeconds) ?? viewport.span;
    for (let index = Math.floor(viewport.start / tick); index * tick <= viewport.end; index++) {
      const x = Math.round(viewport.getX(index * tick));
      const text = (tick < 1 ? formatTime : formatWholeSeconds)(index * tick);
      context.fillStyle = theme.line;
      context.fillRect(x, 4, 1, context.canvas.height);
      context.fillStyle = theme.text;
      const fits = x >= 0 && x + TEXT_PADDING + context.measureText(text).width < viewport.width;
      if (fits) context.fillText(text, x + TEXT_PADDING, this.height / 2);
    }
  }
}

/** Numbered badges for moments, which are `{ start, end, rank }`. */
export class MomentLane {
  label = "moments";
  height = 28;
  #moments = [];
  #badges = [];

  setMoments(moments) {
    this.#moments = moments.toSorted((a, b) => a.rank - b.rank);
  }

  findItem(point, viewport) {
    const badge = this.#badges.find(({ x, width }) => x <= point.x && point.x <= x + width);
    return badge?.moment ?? findInterval(this.#moments, point, viewport);
  }

  describeItem(moment) {
    return `No. ${moment.rank}, ${formatInterval(moment)}`;
  }

  paint(context, viewport) {
    context.font = "bold 12px system-ui, sans-serif";
    context.textAlign = "center";
    this.#badges = [];
    for (const moment of this.#moments) {
      const left = Math.max(viewport.getX(moment.start), -BADGE_RADIUS);
      const right = Math.min(viewport.getX(moment.end), viewport.width + BADGE_RADIUS);
      if (right < left) continue;
      const length = Math.max(right - left - 1, 1);
      context.fillStyle = `${MOMENT_COLOUR}10`;
      context.fillRect(left, this.height, length, context.canvas.height);
      context.fillStyle = MOMENT_COLOUR;
      const width = Math.max(length, context.measureText(moment.rank).width + 2 * BADGE_RADIUS);
      const x = clamp(left + (length - width) / 2, -BADGE_RADIUS, viewport.width + BADGE_RADIUS - width);
      // Where badges would collide, the higher rank keeps its badge and the other gets an underline.
      if (this.#badges.some((badge) => x < badge.x + badge.width && badge.x < x + width)) {
        context.fillRect(left, this.height - 5, length, 4);
        continue;
      }
      this.#badges.push({ x, width, moment });
      context.beginPath();
      context.roundRect(x, 4, width, this.height - 10, BADGE_RADIUS);
      context.fill();
      context.fillStyle = "#fff";
      context.fillText(moment.rank, x + width / 2, this.height / 2);
    }
  }
}

/** The events of one class, above its curve if it has one. */
export class ClassLane {
  #series;

  /** `events` are [start, end, confidence] rows, sorted by start. */
  constructor({ label, colour, events = [], curve }) {
    this.label = label;
    this.colour = colour;
    this.events = events.map(([start, end, confidence]) => ({ start, end, confidence, label }));
    this.#series = curve && new Series(curve);
    this.height = curve ? 58 : 28;
  }

  findItem(point, viewport) {
    return findInterval(this.events, point, viewport);
  }

  describeItem(event) {
    return describeEvent(event);
  }

  paint(context, viewport, theme) {
    context.fillStyle = context.strokeStyle = this.colour;
    if (this.#series) {
      const curveHeight = this.height - EVENT_TOP - EVENT_HEIGHT - 4;
      paintSeries(context, this.#series.getPoints(viewport), this.height - 1, curveHeight, { outline: true });
    }
    paintIntervals(this.events, viewport, (left, width, event) =>
      this.paintEvent(context, { left, width, top: EVENT_TOP, height: EVENT_HEIGHT }, event, theme),
    );
  }

  paintEvent(context, { left, top, width, height }) {
    context.fillRect(left, top, width, height);
  }
}

/** The recording's amplitude envelope. */
export class LevelLane {
  label = "level";
  height = 40;
  #series;

  constructor(level) {
    this.#series = new Series(level);
  }

  paint(context, viewport, theme) {
    context.fillStyle = theme.text;
    paintSeries(context, this.#series.getPoints(viewport), this.height - 1, this.height - 5);
  }
}
