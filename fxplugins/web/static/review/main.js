/** The review page: creates the components, and binds the commands to keys and buttons. */
import { Chart } from "review/chart.js";
import { Editor } from "review/editor.js";
import { initialiseHeader, openAdjacentRecording } from "review/header.js";
import { Inspector, LABEL_KEYS } from "review/inspector.js";
import { MomentsPanel } from "review/moments-panel.js";
import { Playback } from "review/playback.js";
import { QueuePanel } from "review/queue-panel.js";
import { SearchPanel } from "review/search-panel.js";
import { reportUncaughtErrors } from "review/status.js";
import { Store } from "review/store.js";
import { Tabs } from "review/tabs.js";
import { TrainingPanel } from "review/training-panel.js";
import { Workspace } from "review/workspace.js";
import { getElement, readPageData } from "shared/dom.js";
import { Player } from "shared/player.js";
import { bindShortcuts } from "shared/shortcuts.js";

const NUDGE_SECONDS = 0.05;

reportUncaughtErrors();
const data = readPageData();
const recordingNames = new Map([...getElement("recording").options].map(({ value, text }) => [value, text]));
const workspace = new Workspace(new Store([...recordingNames.keys()]), data.classes);
const player = new Player(getElement("player"));
const editor = new Editor(workspace, () => tabs.activePanel.entries ?? queue.entries);
const chart = new Chart(workspace, editor, player, data);
const playback = new Playback(workspace, player);
const inspector = new Inspector(workspace, editor);
const queue = new QueuePanel(workspace);
const search = new SearchPanel(workspace, recordingNames);
const moments = new MomentsPanel(workspace, editor, player);
const tabs = new Tabs({ queue, search, training: new TrainingPanel(workspace), moments });

function nudgeEdges(startSteps, endSteps) {
  const { selection } = workspace;
  if (selection)
    editor.setEdges(selection.start + startSteps * NUDGE_SECONDS, selection.end + endSteps * NUDGE_SECONDS);
}

function showPanel(name) {
  tabs.showPanel(name);
  getElement(`${name}-panel`).querySelector("[data-initial-focus]").focus({ preventScroll: true });
}

/** Key auto-repeat must not assign verdicts to events that have not been played. */
function ignoreRepeats(command) {
  return (event) => event.repeat || command();
}

const shortcuts = {
  ...player.shortcuts,
  ...chart.timeline.shortcuts,
  ...Object.fromEntries(
    LABEL_KEYS.map((key, index) => [
      key,
      ignoreRepeats(() => index < workspace.labels.length && editor.setVerdict("accepted", workspace.labels[index])),
    ]),
  ),
  arrowleft: () => tabs.moveFocus(-1) || player.shortcuts.arrowleft(),
  arrowright: () => tabs.moveFocus(1) || player.shortcuts.arrowright(),
  j: () => editor.selectAdjacent(1),
  k: () => editor.selectAdjacent(-1),
  arrowdown: () => editor.selectAdjacent(1),
  arrowup: () => editor.selectAdjacent(-1),
  p: () => playback.playSelection(),
  a: ignoreRepeats(() => inspector.setVerdict("accepted")),
  r: ignoreRepeats(() => inspector.setVerdict("rejected")),
  u: ignoreRepeats(() => inspector.setVerdict("unsure")),
  l: () => (workspace.selection?.type === "moment" ? moments.editSelectedTitle() : inspector.editLabel()),
  delete: () => editor.deleteSelection(),
  backspace: () => editor.deleteSelection(),
  d: () => editor.selectInterval(player.time),
  i: () => editor.setStart(player.time),
  o: () => editor.setEnd(player.time),
  ",": () => nudgeEdges(-1, 0),
  ".": () => nudgeEdges(1, 0),
  "<": () => nudgeEdges(0, -1),
  ">": () => nudgeEdges(0, 1),
  escape: () => workspace.setSelection(null),
  b: ignoreRepeats(() => editor.markReviewed()),
  f: ignoreRepeats(() => {
    tabs.showPanel("search");
    search.findSimilar();
  }),
  m: ignoreRepeats(() => {
    editor.addMoment();
    tabs.showPanel("moments");
  }),
  "shift+arrowup": () => moments.moveSelection(-1),
  "shift+arrowdown": () => moments.moveSelection(1),
  z: () => workspace.undo(),
  "ctrl+z": () => workspace.undo(),
  "shift+z": () => workspace.redo(),
  "ctrl+shift+z": () => workspace.redo(),
  "shift+e": () => showPanel("queue"),
  "shift+s": () => showPanel("search"),
  "shift+t": () => showPanel("training"),
  "shift+m": () => showPanel("moments"),
  "shift+j": () => openAdjacentRecording(1),
  "shift+k": () => openAdjacentRecording(-1),
  "?": () => getElement("help").showModal(),
};

bindShortcuts(shortcuts, player);
workspace.addEventListener("reveal", () => workspace.selection.type === "moment" && tabs.showPanel("moments"));
for (const button of document.querySelectorAll("[data-shortcut]")) {
  button.addEventListener("click", shortcuts[button.dataset.shortcut]);
}
// Shortcuts are suspended in fields, so Escape leaves a field, and so does choosing an option with the pointer.
addEventListener("keydown", ({ key, target }) => key === "Escape" && target.matches("input, select") && target.blur());
let isUsingPointer = false;
addEventListener("pointerdown", () => (isUsingPointer = true));
addEventListener("keydown", () => (isUsingPointer = false));
addEventListener("change", ({ target }) => isUsingPointer && target.matches("select") && target.blur());
initialiseHeader(workspace);
