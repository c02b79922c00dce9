import { observeAppearance, resetCanvas } from "shared/canvas.js";
import { getElement, throttleToFrame } from "shared/dom.js";
import { paintIntervals } from "shared/lanes.js";
import { Viewport } from "shared/viewport.js";

const PADDING = 4;

/** The events of the whole recording, with a draggable frame around the viewport. */
export class Overview {
  #element = getElement("overview");
  #viewport;
  #lanes = [];
  #schedulePaint = throttleToFrame(() => this.#paint());

  constructor(viewport) {
    this.#viewport = viewport;
    const element = this.#element;
    const centreOnPointer = (event) => viewport.centreOn((event.offsetX / element.clientWidth) * viewport.duration);
    element.addEventListener("pointerdown", (event) => {
      element.setPointerCapture(event.pointerId);
      centreOnPointer(event);
    });
    element.addEventListener("pointermove", (event) => {
      if (element.hasPointerCapture(event.pointerId)) centreOnPointer(event);
    });
    viewport.addEventListener("change", () => {
      const { style } = getElement("overview-frame");
      style.left = `${(100 * viewport.start) / viewport.duration}%`;
      style.width = `${(100 * viewport.span) / viewport.duration}%`;
    });
    observeAppearance(element, this.#schedulePaint);
  }

  setLanes(lanes) {
    this.#lanes = lanes.filter((lane) => lane.events);
    this.#schedulePaint();
  }

  #paint() {
    const context = resetCanvas(this.#element.querySelector("canvas"));
    const whole = Object.assign(new Viewport(), { span: this.#viewport.duration, width: this.#element.clientWidth });
    const height = (this.#element.clientHeight - 2 * PADDING) / this.#lanes.length;
    for (const [index, lane] of this.#lanes.entries()) {
      context.fillStyle = lane.colour;
      paintIntervals(lane.events, whole, (left, width) =>
        context.fillRect(left, PADDING + index * height, width, height),
      );
    }
  }
}
