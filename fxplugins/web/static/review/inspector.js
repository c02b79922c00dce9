import { addMissingOptions, getElement } from "shared/dom.js";
import { formatInterval } from "shared/times.js";

/** The keys that give the selection the first labels. */
export const LABEL_KEYS = [..."123456789"];
const TYPE_NAMES = { interval: "selection", range: "reviewed range", moment: "moment" };

function describeSelection(selection) {
  if (!selection) return "Select an event (J), or drag across the spectrogram";
  const confidence = selection.confidence === undefined ? [] : [`confidence ${selection.confidence.toFixed(2)}`];
  const state = selection.type === "event" ? (selection.verdict ?? "open") : TYPE_NAMES[selection.type];
  return [formatInterval(selection), ...confidence, state].join(" · ");
}

/** The fields and buttons for the selection. */
export class Inspector {
  #workspace;
  #editor;
  #label = getElement("selection-label");
  #start = getElement("selection-start");
  #end = getElement("selection-end");
  #selectionKey;

  constructor(workspace, editor) {
    this.#workspace = workspace;
    this.#editor = editor;
    workspace.addEventListener("change", () => this.#render());
    getElement("label-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.setVerdict("accepted");
      getElement("timeline").focus({ preventScroll: true });
    });
    const edgeFields = [this.#start, this.#end];
    for (const field of edgeFields) {
      field.addEventListener("change", () => {
        if (!edgeFields.every((each) => each.reportValidity())) return;
        editor.setEdges(this.#start.valueAsNumber, this.#end.valueAsNumber);
      });
    }
  }

  /** Give the selection a verdict under the label that the field shows. */
  setVerdict(verdict) {
    this.#editor.setVerdict(
      verdict,
      this.#label.disabled ? undefined : this.#workspace.resolveLabel(this.#label.value),
    );
  }

  editLabel() {
    this.#label.select();
    this.#label.focus();
  }

  #render() {
    const { selection, labels } = this.#workspace;
    const type = selection?.type;
    const isLabelled = type === "event" || type === "interval";
    addMissingOptions(getElement("labels"), labels);
    getElement("label-keys").textContent = labels
      .slice(0, LABEL_KEYS.length)
      .map((label, index) => `${LABEL_KEYS[index]} ${label}`)
      .join(", ");
    getElement("selection-details").textContent = describeSelection(selection);
    for (const control of getElement("inspector").querySelectorAll("[data-types]")) {
      control.disabled = !control.dataset.types.split(" ").includes(type);
    }
    getElement("accept-text").textContent = type === "moment" ? "Keep" : "Accept";
    getElement("reject-text").textContent = type === "moment" ? "Drop" : "Reject";
    // Text that is being typed survives changes to other entries.
    const selectionKey = JSON.stringify(selection);
    if (selectionKey === this.#selectionKey) return;
    this.#selectionKey = selectionKey;
    this.#label.value = isLabelled ? (selection.label ?? this.#editor.defaultLabel) : "";
    this.#start.value = selection?.start ?? "";
    this.#end.value = selection?.end ?? "";
  }
}
