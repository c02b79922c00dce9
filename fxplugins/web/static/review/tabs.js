import { getElement } from "shared/dom.js";

/** Shows one of the side panels at a time. `panels` maps each tab's name to its controller. */
export class Tabs {
  #panels;
  #activeName;

  constructor(panels) {
    this.#panels = panels;
    const names = Object.keys(panels);
    for (const name of names) getElement(`${name}-tab`).addEventListener("click", () => this.showPanel(name));
    this.showPanel(names[0]);
  }

  get activePanel() {
    return this.#panels[this.#activeName];
  }

  showPanel(activeName) {
    if (activeName === this.#activeName) return;
    this.#activeName = activeName;
    for (const name of Object.keys(this.#panels)) {
      getElement(`${name}-tab`).ariaSelected = String(name === activeName);
      getElement(`${name}-panel`).hidden = name !== activeName;
    }
    this.activePanel.activate?.();
  }

  /** If a tab has the focus, move it to the next (1) or previous (-1) tab. Return whether it did. */
  moveFocus(direction) {
    if (document.activeElement.role !== "tab") return false;
    const names = Object.keys(this.#panels);
    const name = names.at((names.indexOf(this.#activeName) + direction) % names.length);
    this.showPanel(name);
    getElement(`${name}-tab`).focus();
    return true;
  }
}
