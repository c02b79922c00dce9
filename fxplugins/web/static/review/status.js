/** Messages and progress bars. */
import { createElement, getElement } from "shared/dom.js";

const MESSAGE_TIMEOUT_MS = 3000;
const ERROR_TIMEOUT_MS = 20_000;

let messageTimer;

/** An error whose message is for the user. `status` is the HTTP status, or 0 if the server was not reached. */
export class UserError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Show a message briefly. An error stays longer, unless it is clicked. */
export function showMessage(text, { isError = false } = {}) {
  const message = getElement("message");
  message.textContent = text;
  message.classList.toggle("error", isError);
  clearTimeout(messageTimer);
  if (text) messageTimer = setTimeout(() => showMessage(""), isError ? ERROR_TIMEOUT_MS : MESSAGE_TIMEOUT_MS);
}

/** Show every uncaught `UserError` as a message, and ignore cancelled requests. */
export function reportUncaughtErrors() {
  const handleError = (event, error) => {
    if (error instanceof UserError) showMessage(error.message, { isError: true });
    else if (error?.name !== "AbortError") return;
    event.preventDefault();
  };
  addEventListener("error", (event) => handleError(event, event.error));
  addEventListener("unhandledrejection", (event) => handleError(event, event.reason));
  getElement("message").addEventListener("click", () => showMessage(""));
}

/** Runs one task at a time, and shows its progress in a container. Starting a task cancels the previous one. */
export class TaskSlot {
  #container;
  #isCancellable;
  #controller;

  constructor(containerId, { isCancellable = true } = {}) {
    this.#container = getElement(containerId);
    this.#isCancellable = isCancellable;
  }

  cancel() {
    this.#controller?.abort();
  }

  /** Return the result of `task({ signal, onProgress })`. */
  async run(title, task) {
    this.cancel();
    const controller = (this.#controller = new AbortController());
    const bar = createElement("progress", { ariaLabel: title });
    const row = createElement("div", { className: "task" }, createElement("span", {}, title), bar);
    if (this.#isCancellable) row.append(createElement("button", { onclick: () => controller.abort() }, "Cancel"));
    this.#container.append(row);
    try {
      const result = await task({ signal: controller.signal, onProgress: (fraction) => (bar.value = fraction) });
      controller.signal.throwIfAborted();
      return result;
    } finally {
      row.remove();
    }
  }
}
