import { runJob } from "review/api.js";
import { TaskSlot } from "review/status.js";
import { createElement, getElement, scrollIntoRange } from "shared/dom.js";
import { formatTime, formatWholeSeconds } from "shared/times.js";

// The transcript shows this much on each side of the selected moment.
const TRANSCRIPT_CONTEXT_SECONDS = 10;

/** The edit: moments to keep, drop, reorder and retitle, the transcript of the selected one, and exports. */
export class MomentsPanel {
  #workspace;
  #editor;
  #player;
  #list = getElement("moments");
  #rows = new Map();
  #suggestionSlot = new TaskSlot("moment-tasks", { isCancellable: false });
  #exportSlot = new TaskSlot("moment-tasks");
  #draggedId = null;
  #selectedId = null;
  #transcriptKey = null;

  constructor(workspace, editor, player) {
    this.#workspace = workspace;
    this.#editor = editor;
    this.#player = player;
    workspace.addEventListener("open", () => this.#suggestionSlot.cancel());
    workspace.addEventListener("analysis", () => this.activate());
    workspace.addEventListener("change", () => this.#render());
    const playAll = getElement("play-all");
    playAll.addEventListener("click", () => {
      player.playIntervals(playAll.ariaPressed === "true" ? [] : this.#getKeptMoments());
    });
    player.addEventListener("update", () => (playAll.ariaPressed = player.playlist[0]?.type === "moment"));
    getElement("suggest").addEventListener("click", () => this.#replaceWithSuggestions());
    getElement("export").addEventListener("click", () => this.#exportMoments());
  }

  get entries() {
    return this.#workspace.moments;
  }

  /** Rank the moments again from the current verdicts. They are shown unless the user has edited the list. */
  async activate() {
    if (this.#workspace.analysis) this.#workspace.setSuggestedMoments(await this.#fetchSuggestions());
  }

  /** Move the selected moment `offset` rows down the list. */
  moveSelection(offset) {
    const { selection } = this.#workspace;
    if (selection?.type === "moment") this.#moveMoment(selection.id, this.#findIndex(selection.id) + offset);
  }

  editSelectedTitle() {
    this.#rows.get(this.#workspace.selection?.id)?.querySelector(".title").select();
  }

  #getKeptMoments() {
    return this.entries.filter(({ kept }) => kept);
  }

  #findIndex(id) {
    return this.entries.findIndex((moment) => moment.id === id);
  }

  async #fetchSuggestions() {
    const { recording, store } = this.#workspace;
    const moments = await this.#suggestionSlot.run("Ranking", async (task) => {
      await store.synchronise();
      return runJob(`recordings/${recording.id}/suggestions`, {}, task);
    });
    return moments.map((moment) => ({
      ...moment,
      id: `moment-${moment.start}-${moment.end}`,
      recordingId: recording.id,
    }));
  }

  async #replaceWithSuggestions() {
    const saved = await this.#fetchSuggestions();
    const deleted = this.entries.filter(({ id }) => !saved.some((moment) => moment.id === id));
    if (saved.length || deleted.length)
      this.#workspace.commit("Replaced the moments with suggestions", { saved, deleted });
  }

  async #exportMoments() {
    const { recording, store } = this.#workspace;
    const items = store.getItems(recording.id);
    if (this.entries.some(({ id }) => !items.has(id)))
      this.#workspace.commit("Saved the moments", { saved: this.entries });
    await store.flush();
    const target = getElement("export-target").value;
    const output = getElement("export-output");
    output.textContent = "";
    output.textContent = await this.#exportSlot.run("Exporting", (task) =>
      runJob(`recordings/${recording.id}/export`, { target }, task),
    );
  }

  #moveMoment(id, index) {
    const moment = this.entries[this.#findIndex(id)];
    if (!moment || index < 0 || index >= this.entries.length || this.entries[index] === moment) return;
    const reordered = this.entries.filter((other) => other !== moment).toSpliced(index, 0, moment);
    const renumbered = reordered.map((each, position) => ({ ...each, position }));
    const others = renumbered.filter((each, position) => each.id !== id && reordered[position].position !== position);
    const description = `Moved the moment at ${formatTime(moment.start)} to row ${index + 1}`;
    this.#workspace.commit(description, { saved: [renumbered[index], ...others] });
  }

  #createRow(id) {
    const row = getElement("moment-row").content.firstElementChild.cloneNode(true);
    const getMoment = () => this.entries[this.#findIndex(id)];
    const listen = (selector, name, listener) => row.querySelector(selector).addEventListener(name, listener);
    listen(".keep", "change", ({ target }) => this.#editor.setMomentKept(getMoment(), target.checked));
    listen(".play", "click", () => this.#workspace.revealEntry(getMoment()));
    listen(".up", "click", () => this.#moveMoment(id, this.#findIndex(id) - 1));
    listen(".down", "click", () => this.#moveMoment(id, this.#findIndex(id) + 1));
    listen(
      ".title",
      "keydown",
      ({ key, isComposing }) => key === "Enter" && !isComposing && row.querySelector(".play").focus(),
    );
    listen(".title", "change", ({ target }) => {
      const moment = { ...getMoment(), title: target.value.toWellFormed().trim() };
      this.#workspace.commit(`Retitled the moment at ${formatTime(moment.start)}`, { saved: [moment] });
    });
    listen(".number", "dragstart", ({ dataTransfer }) => {
      this.#draggedId = id;
      dataTransfer.setData("application/x-fxplugins-moment", id);
      dataTransfer.setDragImage(row, 0, 0);
    });
    listen(".number", "dragend", () => (this.#draggedId = null));
    row.addEventListener("dragover", (event) => this.#draggedId && event.preventDefault());
    row.addEventListener("drop", (event) => {
      event.preventDefault();
      this.#moveMoment(this.#draggedId, this.#findIndex(id));
    });
    return row;
  }

  #updateRow(row, moment, number) {
    row.ariaCurrent = moment.id === this.#workspace.selection?.id ? "true" : null;
    row.classList.toggle("dropped", !moment.kept);
    row.querySelector(".keep").checked = moment.kept;
    row.querySelector(".number").textContent = moment.kept ? number : "–";
    row.querySelector(".play").textContent =
      `${formatWholeSeconds(moment.start)} · ${Math.round(moment.end - moment.start)} s`;
    const title = row.querySelector(".title");
    title.placeholder = moment.label;
    if (title !== document.activeElement) title.value = moment.title;
  }

  #render() {
    const kept = this.#getKeptMoments();
    // Rows are reused, so that the focus and any text being typed survive.
    this.#rows = new Map(this.entries.map(({ id }) => [id, this.#rows.get(id) ?? this.#createRow(id)]));
    for (const moment of this.entries) this.#updateRow(this.#rows.get(moment.id), moment, kept.indexOf(moment) + 1);
    const rows = [...this.#rows.values()];
    if (rows.length !== this.#list.children.length || rows.some((row, index) => row !== this.#list.children[index])) {
      const focused = document.activeElement;
      this.#list.replaceChildren(...rows);
      focused.focus({ preventScroll: true });
    }
    const { selection } = this.#workspace;
    const selectedRow = this.#rows.get(selection?.id);
    if (selectedRow && selection.id !== this.#selectedId)
      scrollIntoRange(this.#list, selectedRow.offsetTop, selectedRow.offsetHeight);
    this.#selectedId = selection?.id;
    const seconds = kept.reduce((total, { start, end }) => total + end - start, 0);
    getElement("moments-summary").textContent = `${kept.length} kept, ${formatWholeSeconds(Math.round(seconds))}`;
    getElement("moments-empty").hidden = rows.length > 0;
    getElement("export").disabled = getElement("play-all").disabled = !kept.length;
    this.#renderTranscript(selectedRow && selection);
  }

  #renderTranscript(moment) {
    const key = moment && `${moment.recordingId}/${moment.start}/${moment.end}`;
    if (key === this.#transcriptKey) return;
    this.#transcriptKey = key;
    const overlaps = ({ start, end }, margin) => end > moment.start - margin && start < moment.end + margin;
    const sentences = moment
      ? this.#workspace.recording.transcript.filter((each) => overlaps(each, TRANSCRIPT_CONTEXT_SECONDS))
      : [];
    const transcript = getElement("transcript");
    transcript.hidden = !sentences.length;
    transcript.replaceChildren(
      ...sentences.map((sentence) => {
        const className = overlaps(sentence, 0) ? "included" : "";
        const time = createElement("time", {}, formatWholeSeconds(sentence.start));
        return createElement(
          "button",
          { className, onclick: () => this.#player.playFrom(sentence.start) },
          time,
          sentence.text,
        );
      }),
    );
    transcript.scrollTop = transcript.querySelector(".included")?.offsetTop ?? 0;
  }
}
