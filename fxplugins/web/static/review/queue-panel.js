import { compareByStart } from "review/entries.js";
import { describeProgress, EventList } from "review/event-list.js";
import { addMissingOptions, getElement } from "shared/dom.js";

// An event that the user drew has no confidence, and counts as certain.
const getConfidence = (event) => event.confidence ?? 1;
const ORDERS = {
  time: compareByStart,
  confidence: (a, b) => getConfidence(b) - getConfidence(a),
  uncertainty: (a, b) => Math.abs(getConfidence(a) - 0.5) - Math.abs(getConfidence(b) - 0.5),
};

/** The open recording's events, filtered and ordered. */
export class QueuePanel {
  #workspace;
  #list;

  constructor(workspace) {
    this.#workspace = workspace;
    this.#list = new EventList("queue", workspace, ({ label }) => label);
    workspace.addEventListener("change", () => this.#render());
    getElement("queue-filters").addEventListener("change", () => this.#render());
  }

  get entries() {
    return this.#list.entries;
  }

  #render() {
    const { analysis, events, labels, selection } = this.#workspace;
    addMissingOptions(getElement("queue-label"), labels);
    const label = getElement("queue-label").value;
    const ofClass = events.filter((event) => !label || event.label === label);
    const showsReviewed = !getElement("queue-open-only").checked;
    const shown = ofClass.filter((event) => showsReviewed || !event.verdict || event.id === selection?.id);
    this.#list.setEntries(shown.sort(ORDERS[getElement("queue-order").value]));
    const reviewedCount = ofClass.filter(({ verdict }) => verdict).length;
    getElement("queue-progress").value = reviewedCount / (ofClass.length || 1);
    getElement("queue-summary").textContent = describeProgress(ofClass);
    const chooser = getElement("recording");
    const isLastRecording = chooser.selectedIndex === chooser.length - 1;
    getElement("next-recording").hidden = !analysis || reviewedCount < ofClass.length || isLastRecording;
    getElement("queue-empty").hidden = !analysis || ofClass.length > 0;
  }
}
