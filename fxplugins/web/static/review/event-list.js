import { createElement, getElement, scrollIntoRange } from "shared/dom.js";
import { formatTime } from "shared/times.js";

const ROW_HEIGHT = 40;

/** A list box of events that creates only its visible rows, so that its cost is independent of their number. */
export class EventList {
  entries = [];
  #element;
  #content = createElement("div", { role: "presentation" });
  #workspace;
  #getName;
  #selectedEntry;

  /** `getName(entry)` returns the text of an entry's row. */
  constructor(id, workspace, getName) {
    this.#element = getElement(id);
    this.#workspace = workspace;
    this.#getName = getName;
    this.#element.append(this.#content);
    this.#element.addEventListener("scroll", () => this.#renderRows());
    // Rows are replaced on every change, so the click is located by its position.
    this.#content.addEventListener("click", ({ clientY }) => {
      const entry = this.entries[Math.floor((clientY - this.#content.getBoundingClientRect().top) / ROW_HEIGHT)];
      if (entry) workspace.revealEntry(entry);
    });
    new ResizeObserver(() => this.#renderRows()).observe(this.#element);
  }

  /** Show `entries`, and scroll to the selection if it has changed. */
  setEntries(entries) {
    this.entries = entries;
    this.#content.style.height = `${entries.length * ROW_HEIGHT}px`;
    const index = this.#workspace.findSelectionIndex(entries);
    if (index >= 0 && entries[index].id !== this.#selectedEntry?.id) {
      scrollIntoRange(this.#element, (index - 1) * ROW_HEIGHT, 3 * ROW_HEIGHT);
    }
    this.#selectedEntry = entries[index];
    this.#renderRows();
  }

  #renderRows() {
    const first = Math.floor(this.#element.scrollTop / ROW_HEIGHT);
    const visible = this.entries.slice(first, first + Math.ceil(this.#element.clientHeight / ROW_HEIGHT) + 1);
    this.#content.replaceChildren(...visible.map((entry, offset) => this.#createRow(entry, first + offset)));
    this.#element.ariaActiveDescendantElement = this.#content.querySelector("[aria-selected=true]");
  }

  #createRow(entry, index) {
    const verdict = entry.verdict ?? "open";
    const row = createElement(
      "div",
      {
        role: "option",
        ariaSelected: String(entry === this.#selectedEntry),
        ariaPosInSet: index + 1,
        ariaSetSize: this.entries.length,
        className: verdict,
      },
      createElement("span", { className: "verdict", role: "img", ariaLabel: verdict, title: verdict }),
      createElement("span", { className: "swatch name", title: this.#getName(entry) }, this.#getName(entry)),
      createElement("time", {}, formatTime(entry.start)),
      createElement("small", {}, `${(entry.end - entry.start).toFixed(1)} s`),
      createElement("small", { title: "Confidence" }, entry.confidence?.toFixed(2) ?? ""),
    );
    Object.assign(row.style, { top: `${index * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
    row.style.setProperty("--colour", this.#workspace.getColour(entry.label));
    return row;
  }
}

/** Return a sentence such as "3 of 10 reviewed". */
export function describeProgress(entries) {
  const reviewedCount = entries.filter(({ verdict }) => verdict).length;
  return `${reviewedCount.toLocaleString("en")} of ${entries.length.toLocaleString("en")} reviewed`;
}
