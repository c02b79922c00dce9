import { clamp } from "shared/times.js";

// A `seeking` event further than this from the last requested time came from the browser's own controls.
const SEEK_TOLERANCE_SECONDS = 0.05;
const SHORT_STEP_SECONDS = 5;
const LONG_STEP_SECONDS = 60;

/** Controls a media element, and plays lists of intervals. Dispatches "update" on every frame and "seek". */
export class Player extends EventTarget {
  /** The intervals that remain to be played, the current one first. */
  playlist = [];
  #requestedTime = null;
  #frameRequest;

  constructor(element) {
    super();
    this.element = element;
    element.addEventListener("seeking", () => {
      const expectedTime = Math.min(this.#requestedTime ?? -1, element.duration);
      if (Math.abs(element.currentTime - expectedTime) > SEEK_TOLERANCE_SECONDS) this.playlist = [];
      this.dispatchEvent(new Event("seek"));
    });
    for (const name of ["play", "pause", "seeking", "timeupdate", "ended"]) {
      element.addEventListener(name, () => this.#update());
    }
  }

  get time() {
    return this.element.currentTime;
  }

  get isPlaying() {
    return !this.element.paused;
  }

  get shortcuts() {
    return {
      space: () => this.togglePlayback(),
      arrowleft: () => this.seekTo(this.time - SHORT_STEP_SECONDS),
      arrowright: () => this.seekTo(this.time + SHORT_STEP_SECONDS),
      "shift+arrowleft": () => this.seekTo(this.time - LONG_STEP_SECONDS),
      "shift+arrowright": () => this.seekTo(this.time + LONG_STEP_SECONDS),
      home: () => this.seekTo(0),
      end: () => this.seekTo(this.element.duration || 0),
    };
  }

  /** Seek to `time`, and replace the playlist. */
  seekTo(time, playlist = []) {
    this.playlist = playlist;
    this.element.currentTime = this.#requestedTime = clamp(time, 0, this.element.duration || Infinity);
    this.dispatchEvent(new Event("seek"));
    this.#update();
  }

  playFrom(time, playlist = []) {
    this.seekTo(time, playlist);
    this.#play();
  }

  /** Play each `{ start, end }` in turn, then pause. An empty list stops playback. */
  playIntervals(intervals) {
    if (intervals.length) {
      this.playFrom(intervals[0].start, intervals);
    } else {
      this.playlist = [];
      this.element.pause();
      this.#update();
    }
  }

  togglePlayback() {
    if (this.isPlaying) this.element.pause();
    else this.#play();
  }

  #play() {
    // The promise is rejected by a later pause, or by a media error, which the element's "error" event reports.
    this.element.play().catch(() => {});
  }

  #update() {
    const { element, playlist } = this;
    if (playlist.length && !element.seeking && (this.time >= playlist[0].end || element.ended)) {
      this.playIntervals(playlist.slice(1));
      return;
    }
    this.dispatchEvent(new Event("update"));
    cancelAnimationFrame(this.#frameRequest);
    if (this.isPlaying && !element.error) this.#frameRequest = requestAnimationFrame(() => this.#update());
  }
}
