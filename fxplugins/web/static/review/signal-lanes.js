/** The waveform and the spectrogram, which the server computes in tiles of fixed duration. */
import { requestJson } from "review/api.js";
import { showMessage } from "review/status.js";
import { createElement } from "shared/dom.js";
import { Series } from "shared/series.js";
import { clamp } from "shared/times.js";

const MAX_VISIBLE_TILES = 13;
const MAX_CACHED_TILES = 64;
const MAX_CONCURRENT_REQUESTS = 2;
const COLOUR_STOPS = ["#05040f", "#2b1160", "#7e2482", "#d3436e", "#fb8761", "#fdf5b5"];
const COLOUR_COUNT = 256;
// Levels are in half decibels, and 255 is full scale. The ceiling moves in steps, so panning seldom changes colours.
const VISIBLE_LEVEL_RANGE = 130;
const CEILING_STEP = 12;
const MIN_CEILING = 140;

/** Return one RGBA pixel for each byte value. */
function createPalette() {
  const context = createElement("canvas", { width: COLOUR_COUNT, height: 1 }).getContext("2d");
  const gradient = context.createLinearGradient(0, 0, COLOUR_COUNT, 0);
  for (const [index, colour] of COLOUR_STOPS.entries())
    gradient.addColorStop(index / (COLOUR_STOPS.length - 1), colour);
  context.fillStyle = gradient;
  context.fillRect(0, 0, COLOUR_COUNT, 1);
  return new Uint32Array(context.getImageData(0, 0, COLOUR_COUNT, 1).data.buffer);
}

const PALETTE = createPalette();

class Tile {
  #levels;
  #image;
  #imageCeiling = null;

  constructor(start, { width, height, spectrogram, ceiling, peaks }) {
    Object.assign(this, { start, ceiling, peaks });
    this.#levels = Uint8Array.fromBase64(spectrogram);
    this.#image = createElement("canvas", { width, height });
  }

  /** Return the spectrogram as a canvas, in which the level `ceiling` has the brightest colour. */
  getImage(ceiling) {
    if (ceiling === this.#imageCeiling) return this.#image;
    this.#imageCeiling = ceiling;
    const getIndex = (level) => Math.round((1 + (level - ceiling) / VISIBLE_LEVEL_RANGE) * (COLOUR_COUNT - 1));
    const colours = PALETTE.map((_, level) => PALETTE[clamp(getIndex(level), 0, COLOUR_COUNT - 1)]);
    const pixels = new Uint32Array(this.#levels).map((level) => colours[level]);
    const imageData = new ImageData(new Uint8ClampedArray(pixels.buffer), this.#image.width);
    this.#image.getContext("2d").putImageData(imageData, 0, 0);
    return this.#image;
  }
}

/** Fetches the visible tiles of one recording, and keeps the most recent ones. */
export class TileCache {
  #tiles = new Map();
  #requestCount = 0;
  #recordingId;
  #onLoad;

  constructor(recordingId, tileSeconds, onLoad) {
    this.#recordingId = recordingId;
    this.tileSeconds = tileSeconds;
    this.#onLoad = onLoad;
  }

  /** Return the loaded tiles in `viewport`, or null if it is too long to show tiles. */
  getVisibleTiles(viewport) {
    if (viewport.span > (MAX_VISIBLE_TILES - 1) * this.tileSeconds) return null;
    const tiles = [];
    for (let index = Math.floor(viewport.start / this.tileSeconds); index * this.tileSeconds < viewport.end; index++) {
      if (!this.#tiles.has(index) && this.#requestCount < MAX_CONCURRENT_REQUESTS) this.#loadTile(index);
      if (this.#tiles.get(index)) tiles.push(this.#tiles.get(index));
    }
    return tiles;
  }

  async #loadTile(index) {
    // Null marks a tile that is loading or has failed, so that it is not requested on every frame.
    this.#tiles.set(index, null);
    if (this.#tiles.size > MAX_CACHED_TILES) this.#tiles.delete(this.#tiles.keys().next().value);
    this.#requestCount++;
    try {
      const response = await requestJson(`recordings/${this.#recordingId}/tiles/${index}`);
      this.#tiles.set(index, new Tile(index * this.tileSeconds, response));
    } catch (error) {
      showMessage(error.message, { isError: true });
    } finally {
      this.#requestCount--;
      this.#onLoad();
    }
  }
}

/** Peak amplitudes from the tiles or, when zoomed out, the analysis's level curve. Scaled to the visible maximum. */
export class WaveformLane {
  label = "waveform";
  height = 44;
  isSignal = true;
  #tiles;
  #level;

  constructor(tiles, level) {
    this.#tiles = tiles;
    this.#level = level && new Series(level);
  }

  paint(context, viewport, theme) {
    const points = this.#getPoints(viewport).filter(([x]) => x >= -1 && x <= viewport.width + 1);
    const middle = (this.height - 1) / 2;
    const scale = (middle - 3) / (points.reduce((peak, [, value]) => Math.max(peak, value), 0) || 1);
    context.beginPath();
    for (const [x, value] of points) context.lineTo(x, middle - value * scale - 0.3);
    for (const [x, value] of points.reverse()) context.lineTo(x, middle + value * scale + 0.3);
    context.fillStyle = theme.text;
    context.fill();
  }

  #getPoints(viewport) {
    const tiles = this.#tiles.getVisibleTiles(viewport);
    if (!tiles) return this.#level?.getPoints(viewport) ?? [];
    const peakByColumn = new Map();
    for (const { start, peaks } of tiles) {
      for (const [index, peak] of peaks.entries()) {
        const x = Math.round(viewport.getX(start + ((index + 0.5) / peaks.length) * this.#tiles.tileSeconds));
        peakByColumn.set(x, Math.max(peakByColumn.get(x) ?? 0, peak));
      }
    }
    return [...peakByColumn];
  }
}

export class SpectrogramLane {
  label = "spectrogram";
  height = 0;
  isSignal = true;
  #tiles;
  #frequencyTicks;

  /** `frequencyTicks` are [text, fraction of the height from the top] pairs. */
  constructor(tiles, frequencyTicks) {
    this.#tiles = tiles;
    this.#frequencyTicks = frequencyTicks;
  }

  paint(context, viewport, theme) {
    const tiles = this.#tiles.getVisibleTiles(viewport);
    if (!tiles) {
      context.fillStyle = theme.text;
      context.textAlign = "center";
      context.fillText("Zoom in, or select an event, to see the spectrogram", viewport.width / 2, this.height / 2);
      return;
    }
    context.fillStyle = COLOUR_STOPS[0];
    context.fillRect(0, 0, viewport.width, this.height);
    const maxLevel = Math.max(MIN_CEILING, ...tiles.map((tile) => tile.ceiling));
    const ceiling = Math.ceil(maxLevel / CEILING_STEP) * CEILING_STEP;
    for (const tile of tiles) {
      const left = Math.round(viewport.getX(tile.start));
      const right = Math.round(viewport.getX(tile.start + this.#tiles.tileSeconds));
      context.drawImage(tile.getImage(ceiling), left, 0, right - left, this.height);
    }
    context.fillStyle = "#fffc";
    context.shadowColor = "#000";
    context.shadowBlur = 3;
    context.font = "10px system-ui, sans-serif";
    for (const [text, fraction] of this.#frequencyTicks) context.fillText(text, 4, fraction * this.height);
  }
}
