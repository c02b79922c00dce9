import { getApiUrl, runJob } from "review/api.js";
import { TaskSlot, UserError } from "review/status.js";
import { getElement } from "shared/dom.js";
import { formatTime, formatWholeSeconds } from "shared/times.js";

const CONTEXT_BEFORE_SECONDS = 1.5;
const CONTEXT_AFTER_SECONDS = 1;

/** Gives the player the first of a recording's renditions that this browser plays, and runs the transport controls. */
export class Playback {
  #workspace;
  #player;
  #slot = new TaskSlot("recording-tasks", { isCancellable: false });
  #remainingRenditions = [];
  #deferredAction = null;

  constructor(workspace, player) {
    this.#workspace = workspace;
    this.#player = player;
    const { element } = player;
    workspace.addEventListener("open", () => {
      this.#remainingRenditions = [...workspace.recording.renditions];
      this.#deferredAction = null;
      player.playIntervals([]);
      this.#loadNextRendition();
    });
    workspace.addEventListener("reveal", ({ detail }) => {
      if (detail.play) this.playSelection();
    });
    element.addEventListener("error", () => this.#loadNextRendition());
    element.addEventListener("loadedmetadata", () => {
      this.#deferredAction?.();
      this.#deferredAction = null;
    });
    player.addEventListener("update", () => this.#updateTransport());
    workspace.addEventListener("change", () => this.#updateTransport());
    getElement("play").addEventListener("click", () => player.togglePlayback());
  }

  /** Play the selection: an event with some context on each side, and anything else exactly. */
  playSelection() {
    const { selection } = this.#workspace;
    if (!selection) return;
    const [before, after] = selection.type === "event" ? [CONTEXT_BEFORE_SECONDS, CONTEXT_AFTER_SECONDS] : [0, 0];
    const play = () => this.#player.playIntervals([{ start: selection.start - before, end: selection.end + after }]);
    if (this.#player.element.readyState) play();
    else this.#deferredAction = play;
  }

  async #loadNextRendition() {
    const { element } = this.#player;
    const { name, hasVideoPreview } = this.#workspace.recording;
    const rendition = this.#remainingRenditions.shift();
    element.removeAttribute("src");
    element.load();
    if (!rendition) throw new UserError(`This browser can play neither ${name} nor a preview of it.`);
    // Video takes far longer to encode, so the audio plays in the meantime.
    if (rendition === "video" && !hasVideoPreview) await this.#loadRendition("audio");
    await this.#loadRendition(rendition);
  }

  /** Have the server prepare a rendition, then switch to it at the current position. */
  async #loadRendition(rendition) {
    const player = this.#player;
    const { id, hasVideo } = this.#workspace.recording;
    const path = `recordings/${id}/renditions/${rendition}`;
    const title = rendition === "original" ? "Opening" : `Making the ${rendition} preview`;
    await this.#slot.run(title, (task) => runJob(path, {}, task));
    const { time, playlist, isPlaying } = player;
    if (player.element.readyState) {
      this.#deferredAction = () => (isPlaying ? player.playFrom(time, playlist) : player.seekTo(time, playlist));
    }
    getElement("video-frame").hidden = !hasVideo || rendition === "audio";
    player.element.src = getApiUrl(path);
  }

  #updateTransport() {
    const player = this.#player;
    getElement("play").ariaPressed = player.isPlaying;
    getElement("playback-time").textContent =
      `${formatTime(player.time)} / ${formatWholeSeconds(this.#workspace.recording?.duration ?? 0)}`;
  }
}
