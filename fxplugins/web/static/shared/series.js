import { clamp } from "shared/times.js";

/** A curve of bytes, stored as a pyramid of maxima so that the cost of drawing is independent of its length. */
export class Series {
  #hopSeconds;
  #levels;

  constructor({ hopSeconds, base64 }) {
    this.#hopSeconds = hopSeconds;
    this.#levels = [Uint8Array.fromBase64(base64)];
    for (let fine = this.#levels[0]; fine.length > 1; fine = this.#levels.at(-1)) {
      const coarse = new Uint8Array(Math.ceil(fine.length / 2));
      this.#levels.push(coarse.map((_, index) => Math.max(fine[2 * index], fine[2 * index + 1] ?? 0)));
    }
  }

  /** Return the [x, value from 0 to 1] points in `viewport`, at most one for each pixel. */
  getPoints(viewport) {
    const valuesPerPixel = viewport.span / viewport.width / this.#hopSeconds;
    const level = clamp(Math.ceil(Math.log2(valuesPerPixel)), 0, this.#levels.length - 1);
    const values = this.#levels[level];
    const hop = this.#hopSeconds * 2 ** level;
    const stop = Math.min(Math.ceil(viewport.end / hop) + 2, values.length);
    const points = [];
    for (let index = Math.max(Math.floor(viewport.start / hop) - 1, 0); index < stop; index++) {
      points.push([viewport.getX(index * hop + (hop - this.#hopSeconds) / 2), values[index] / 255]);
    }
    return points;
  }
}
