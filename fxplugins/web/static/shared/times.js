/** Arithmetic and formatting of times, in seconds. */

export function clamp(value, minimum, maximum) {
  return Math.max(minimum, Math.min(value, maximum));
}

/** Round ties to even, as Python does, so that times agree with the command line's table. */
function roundHalfToEven(value) {
  const rounded = Math.round(value);
  return rounded - value === 0.5 && rounded % 2 ? rounded - 1 : rounded;
}

/** Format as `m:ss`, or `h:mm:ss` from an hour on. Fractions are truncated, as in a player. */
export function formatWholeSeconds(seconds) {
  const total = Math.floor(seconds + 1e-6);
  const [hours, minutes] = [Math.floor(total / 3600), Math.floor(total / 60) % 60];
  const pad = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(total % 60)}`;
}

/** Format as `m:ss.s`, or `h:mm:ss.s` from an hour on. */
export function formatTime(seconds) {
  const tenths = roundHalfToEven(seconds * 10);
  return `${formatWholeSeconds(tenths / 10)}.${tenths % 10}`;
}

export function formatInterval({ start, end }) {
  return `${formatTime(start)} to ${formatTime(end)}`;
}

/** Return an event's label, its times and, if it has one, its confidence. */
export function describeEvent(event) {
  const confidence = event.confidence === undefined ? "" : `, confidence ${event.confidence.toFixed(2)}`;
  return `${event.label}, ${formatInterval(event)}${confidence}`;
}
