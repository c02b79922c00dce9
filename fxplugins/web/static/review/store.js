import { requestJson } from "review/api.js";
import { showMessage, UserError } from "review/status.js";

const POLL_INTERVAL_MS = 2000;
const OUTBOX_PREFIX = "fxplugins-outbox/";
// The server will never accept an action that got one of these statuses, so it is not sent again.
const FINAL_STATUSES = new Set([400, 404, 409, 413]);

/**
 * The items of each recording's review file, with undo. Dispatches "change" and "status".
 *
 * An action is `{ recordingId, changes }`, where `changes` maps item ids to `{ before, after }`. It takes effect
 * locally at once, and stays in an outbox, mirrored in `localStorage`, until the server has saved it. The server
 * refuses an action whose `before` is not the current value, so one tab cannot overwrite another's work.
 */
export class Store extends EventTarget {
  /** Why saving fails at present, or null. */
  problem = null;
  undoStack = [];
  redoStack = [];
  #reviews = new Map();
  #outbox = [];
  #lastRequest = Promise.resolve();
  #polledRecordingId = null;

  /** Resend the actions that an earlier page could not save, and start polling for other tabs' changes. */
  constructor(recordingIds) {
    super();
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(OUTBOX_PREFIX));
    const actions = keys.sort().map((key) => JSON.parse(localStorage.getItem(key)));
    this.#outbox = actions.filter((action) => recordingIds.includes(action?.recordingId));
    const poll = () => document.hidden || this.synchronise();
    setInterval(poll, POLL_INTERVAL_MS);
    addEventListener("focus", poll);
    document.addEventListener("visibilitychange", poll);
  }

  get hasUnsavedActions() {
    return this.#outbox.length > 0;
  }

  /** Return a map from id to item, which is empty until the recording has been loaded. */
  getItems(recordingId) {
    return this.#getReview(recordingId).items;
  }

  /** Load a recording's items. The last recording loaded with `poll` is kept up to date. */
  async loadRecording(recordingId, { poll = false } = {}) {
    if (poll) this.#polledRecordingId = recordingId;
    await this.synchronise(recordingId);
  }

  /** Replace items by id, where null deletes one. `context` is returned by `undo` and `redo`. */
  commit(recordingId, newItems, context) {
    const items = this.getItems(recordingId);
    const changes = Object.fromEntries(
      Object.entries(newItems).map(([id, after]) => [id, { before: items.get(id) ?? null, after }]),
    );
    this.#assertWritable();
    this.undoStack.push({ recordingId, changes, context });
    this.redoStack = [];
    this.#submit(recordingId, changes);
  }

  undo() {
    return this.#revert(this.undoStack, this.redoStack);
  }

  redo() {
    return this.#revert(this.redoStack, this.undoStack);
  }

  /** Save the outbox, then fetch a recording's changes. Requests are serialised, so none returns stale items. */
  synchronise(recordingId = this.#polledRecordingId) {
    this.#lastRequest = this.#lastRequest.then(async () => {
      try {
        while (this.#outbox.length) await this.#sendAction(this.#outbox[0]);
        if (recordingId) await this.#exchange(recordingId);
        this.problem = null;
      } catch (error) {
        this.problem = error.message;
      }
      this.dispatchEvent(new Event("status"));
    });
    return this.#lastRequest;
  }

  /** Wait until the server has every action, or throw the reason why it has not. */
  async flush() {
    await this.synchronise();
    this.#assertWritable();
  }

  #getReview(recordingId) {
    if (!this.#reviews.has(recordingId)) this.#reviews.set(recordingId, { items: new Map(), revision: "" });
    return this.#reviews.get(recordingId);
  }

  #assertWritable() {
    if (this.problem) throw new UserError(`Nothing was changed, because it could not be saved. ${this.problem}`);
  }

  #revert(source, destination) {
    if (!source.length) return undefined;
    this.#assertWritable();
    const { recordingId, changes, context } = source.pop();
    const inverse = Object.fromEntries(
      Object.entries(changes).map(([id, { before, after }]) => [id, { before: after, after: before }]),
    );
    destination.push({ recordingId, changes: inverse, context });
    this.#submit(recordingId, inverse);
    return context;
  }

  #submit(recordingId, changes) {
    const sequence = String(this.#outbox.length).padStart(6, "0");
    const action = { key: `${OUTBOX_PREFIX}${Date.now()}/${sequence}/${crypto.randomUUID()}`, recordingId, changes };
    localStorage.setItem(action.key, JSON.stringify(action));
    this.#outbox.push(action);
    applyChanges(this.getItems(recordingId), changes);
    this.dispatchEvent(new Event("change"));
    this.dispatchEvent(new Event("status"));
    this.synchronise();
  }

  async #sendAction({ key, recordingId, changes }) {
    try {
      await this.#exchange(recordingId, changes);
    } catch (error) {
      if (!FINAL_STATUSES.has(error.status)) throw error;
      showMessage(error.message, { isError: true });
      this.#getReview(recordingId).revision = "";
    }
    localStorage.removeItem(key);
    this.#outbox.shift();
  }

  /** Send `changes`, if given. The response has every item if the known revision was out of date. */
  async #exchange(recordingId, changes) {
    const review = this.#getReview(recordingId);
    const options = { parameters: { revision: review.revision }, body: changes && { changes } };
    const { revision, items } = await requestJson(`recordings/${recordingId}/review`, options);
    review.revision = revision;
    if (!items) return;
    review.items = new Map(Object.entries(items));
    for (const action of this.#outbox) {
      if (action.recordingId === recordingId) applyChanges(review.items, action.changes);
    }
    this.dispatchEvent(new Event("change"));
  }
}

function applyChanges(items, changes) {
  for (const [id, { after }] of Object.entries(changes)) {
    if (after) items.set(id, after);
    else items.delete(id);
  }
}
