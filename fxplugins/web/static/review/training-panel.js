import { requestJson, runJob } from "review/api.js";
import { showMessage, TaskSlot } from "review/status.js";
import { addMissingOptions, createElement, getElement } from "shared/dom.js";

const METRIC_NAMES = ["recall", "precision", "f1"];

function createMetricsRow(title, metrics) {
  const cells = METRIC_NAMES.map((name) => createElement("td", {}, metrics[name].toFixed(2)));
  return createElement("tr", {}, createElement("th", { scope: "row" }, title), ...cells);
}

/** Trains a class from the verdicts on every recording, shows its metrics, and installs it on request. */
export class TrainingPanel {
  #workspace;
  #slot = new TaskSlot("training-tasks", { isCancellable: false });
  #installationSlot = new TaskSlot("training-tasks", { isCancellable: false });
  #labelField = getElement("training-label");
  #trainedLabel = null;

  constructor(workspace) {
    this.#workspace = workspace;
    workspace.addEventListener("change", () => addMissingOptions(this.#labelField, workspace.labels));
    this.#labelField.addEventListener("change", () => this.#showCounts());
    getElement("train").addEventListener("click", () => this.#trainClass());
    getElement("install").addEventListener("click", () => this.#installClass());
  }

  /** Offer the class that the user is working on. */
  activate() {
    const { selection, labels } = this.#workspace;
    if (labels.includes(selection?.label)) this.#labelField.value = selection.label;
    this.#showCounts();
  }

  async #showCounts() {
    await this.#workspace.store.synchronise();
    const counts = await requestJson("verdict-counts", { parameters: { label: this.#labelField.value } });
    getElement("accepted-count").textContent = counts.accepted;
    getElement("rejected-count").textContent = counts.rejected;
    getElement("range-seconds").textContent = `${Math.round(counts.rangeSeconds)} s`;
  }

  async #trainClass() {
    const label = this.#labelField.value;
    const button = getElement("train");
    if (button.ariaDisabled) return;
    // Unlike `disabled`, this keeps the keyboard focus on the button.
    button.ariaDisabled = "true";
    try {
      await this.#workspace.store.flush();
      const result = await this.#slot.run(`Training ${label}`, (task) => runJob("training", { label }, task));
      this.#showResult(result);
      await this.#workspace.analyseRecording();
    } finally {
      button.ariaDisabled = null;
    }
    const openCount = this.#workspace.events.filter((event) => event.label === label && !event.verdict).length;
    getElement("training-detections").textContent = `New detections to review in this recording: ${openCount}.`;
  }

  #showResult({ label, metrics, baseline, notes }) {
    this.#trainedLabel = label;
    getElement("training-result").hidden = false;
    getElement("training-title").textContent = `${baseline ? "Adapted" : "Trained"} ${label}`;
    getElement("metrics").hidden = !metrics;
    const rows = [
      ["Before", baseline],
      ["Now", metrics],
    ].filter(([, values]) => values);
    getElement("metrics").tBodies[0].replaceChildren(...rows.map((row) => createMetricsRow(...row)));
    getElement("training-notes").replaceChildren(
      ...notes.map((note) => createElement("li", { className: "notice" }, note)),
    );
    getElement("training-detections").textContent = "";
  }

  async #installClass() {
    const label = this.#trainedLabel;
    const message = await this.#installationSlot.run("Installing", (task) => runJob("installation", { label }, task));
    getElement("training-notes").append(createElement("li", { className: "notice success" }, message));
    showMessage(`Installed ${this.#trainedLabel}`);
  }
}
