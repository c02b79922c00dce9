/** The recording chooser, the save status and the history buttons. */
import { createElement, getElement } from "shared/dom.js";

function renderSaveStatus(store) {
  const status = getElement("save-status");
  const state = store.problem ? "Not saving" : store.hasUnsavedActions ? "Saving…" : "Saved";
  status.textContent = status.dataset.state = state;
  getElement("save-problem").hidden = !store.problem;
  getElement("save-problem").textContent = store.problem ?? "";
  getElement("undo").disabled = !store.undoStack.length;
  getElement("redo").disabled = !store.redoStack.length;
}

function renderNotes({ recording, analysis }) {
  const notes = [...recording.notes, ...(analysis?.notes ?? [])];
  getElement("notes").replaceChildren(...notes.map((note) => createElement("li", { className: "notice" }, note)));
}

/** Open the recording at `offset` from the chosen index, if there is one. */
export function openAdjacentRecording(offset) {
  const chooser = getElement("recording");
  if (!chooser.options[chooser.selectedIndex + offset]) return;
  chooser.selectedIndex += offset;
  chooser.dispatchEvent(new Event("change"));
}

/** Connect the header to `workspace`, and open the recording that the URL's fragment names, or else the first. */
export function initialiseHeader(workspace) {
  const chooser = getElement("recording");
  workspace.store.addEventListener("status", () => renderSaveStatus(workspace.store));
  workspace.addEventListener("analysis", () => renderNotes(workspace));
  workspace.addEventListener("open", () => {
    const { id, name, reviewPath } = workspace.recording;
    chooser.value = id;
    document.title = `${name}: review`;
    getElement("save-status").title = reviewPath;
    history.replaceState(null, "", `#${id}`);
    renderNotes(workspace);
  });
  chooser.addEventListener("change", async () => {
    try {
      await workspace.openRecording(chooser.value);
    } catch (error) {
      // The chooser stays on the unreadable recording so that the user can step past it, but nothing is selected.
      workspace.setSelection(null);
      throw error;
    }
  });
  chooser.value = location.hash.slice(1);
  if (!chooser.value) chooser.selectedIndex = 0;
  openAdjacentRecording(0);
}
