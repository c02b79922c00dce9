import { runJob } from "review/api.js";
import { createProposal, findVerdict, getEntries } from "review/entries.js";
import { describeProgress, EventList } from "review/event-list.js";
import { TaskSlot } from "review/status.js";
import { getElement } from "shared/dom.js";
import { formatInterval } from "shared/times.js";

/** The intervals of every recording that are most similar to the selection, to be vetted under one label. */
export class SearchPanel {
  #workspace;
  #list;
  #slot = new TaskSlot("search-tasks");
  #labelField = getElement("search-label");
  #matches = [];
  #query = "";

  /** `recordingNames` maps ids to names. */
  constructor(workspace, recordingNames) {
    this.#workspace = workspace;
    const getName = ({ recordingId, label }) => (recordingNames.size > 1 ? recordingNames.get(recordingId) : label);
    this.#list = new EventList("matches", workspace, getName);
    workspace.addEventListener("change", () => this.#render());
    this.#labelField.addEventListener("change", () => {
      this.#render();
      this.#selectFirstOpenMatch();
    });
    getElement("search-form").addEventListener("submit", (event) => {
      event.preventDefault();
      getElement("matches").focus();
    });
  }

  get entries() {
    return this.#list.entries;
  }

  async findSimilar() {
    const { store } = this.#workspace;
    const selection = this.#workspace.requireSelection();
    const { start, end, recordingId } = selection;
    const label = selection.type === "event" ? selection.label : "";
    const { matches, notes } = await this.#slot.run("Searching", (task) =>
      runJob(`recordings/${recordingId}/search`, { start, end }, task),
    );
    for (const id of new Set(matches.map((match) => match.recordingId))) await store.loadRecording(id);
    // The example comes first, so that it too gets a verdict.
    this.#matches = [{ recordingId, start, end, similarity: 1 }, ...matches];
    this.#query = `Like ${formatInterval(selection)}`;
    this.#labelField.value = label;
    getElement("search-notes").textContent = notes.join(" ");
    this.#render();
    if (label) this.#selectFirstOpenMatch();
    else this.#labelField.focus();
  }

  #selectFirstOpenMatch() {
    const entry = this.entries.find(({ verdict }) => !verdict);
    if (entry) this.#workspace.revealEntry(entry);
  }

  #render() {
    const workspace = this.#workspace;
    const label = workspace.resolveLabel(this.#labelField.value);
    const entries = this.#matches.map(({ recordingId, start, end, similarity }) => {
      const proposal = createProposal(recordingId, { start, end, label, confidence: similarity });
      const reviewed = findVerdict(getEntries(workspace.store.getItems(recordingId), recordingId, "event"), proposal);
      return { ...proposal, ...reviewed };
    });
    // Several matches may lie in one reviewed event.
    const groups = Map.groupBy(entries, ({ id, recordingId }) => `${recordingId}/${id}`);
    this.#list.setEntries([...groups.values()].map(([entry]) => entry));
    getElement("search-help").hidden = Boolean(this.#query);
    getElement("search-form").hidden = !this.#query;
    getElement("search-summary").textContent = `${this.#query}: ${describeProgress(this.entries)}`;
  }
}
