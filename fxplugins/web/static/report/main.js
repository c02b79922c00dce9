/** The report page. */
import { watchMedia } from "report/media-check.js";
import { getElement, readPageData, scrollIntoRange } from "shared/dom.js";
import { ClassLane, LevelLane, MomentLane } from "shared/lanes.js";
import { Player } from "shared/player.js";
import { bindShortcuts } from "shared/shortcuts.js";
import { Timeline } from "shared/timeline.js";
import { describeEvent } from "shared/times.js";

// A media element may report a time slightly before the one that was requested.
const TIME_TOLERANCE_SECONDS = 0.01;
// Later than this in a moment, "previous" restarts it.
const RESTART_SECONDS = 2;

const data = readPageData();
const player = new Player(getElement("player"));
const momentLane = new MomentLane();
const classLanes = data.lanes.map((lane) => new ClassLane(lane));
const timeline = new Timeline({ onClick: handleTimelineClick });
const events = classLanes.flatMap((lane) => lane.events).sort((a, b) => a.start - b.start);
const moments = data.moments.toSorted((a, b) => a.start - b.start);
const buttons = getElement("moments").querySelectorAll("button");
const buttonByMoment = new Map(data.moments.map((moment, index) => [moment, buttons[index]]));
let currentMoment;
let requestedMoment;
let selectedEvent;

function handleTimelineClick({ lane, item, time }) {
  if (item && lane === momentLane) return playMoment(item);
  selectEvent(item);
  player.playFrom(time);
}

function selectEvent(event) {
  selectedEvent = event;
  timeline.setSelection(event);
  getElement("event-details").textContent = event ? describeEvent(event) : "No event is selected.";
}

/** Play the next event if `direction` is 1, or the previous one if it is -1. */
function playAdjacentEvent(direction) {
  const findByTime = () =>
    direction > 0
      ? events.find(({ start }) => start >= player.time)
      : events.findLast(({ start }) => start < player.time);
  const event = selectedEvent ? events[events.indexOf(selectedEvent) + direction] : findByTime();
  if (!event) return;
  selectEvent(event);
  player.playFrom(event.start);
}

function playMoment(moment) {
  if (!moment) return;
  requestedMoment = moment;
  selectEvent(undefined);
  player.playFrom(moment.start);
}

function playNextMoment() {
  const isAtStart = ({ start }) => Math.abs(start - player.time) <= TIME_TOLERANCE_SECONDS;
  if (currentMoment && currentMoment === requestedMoment) playMoment(moments[moments.indexOf(currentMoment) + 1]);
  else playMoment(moments.find((moment) => moment.start > player.time || isAtStart(moment)));
}

function playPreviousMoment() {
  playMoment(moments.findLast(({ start }) => start < player.time - RESTART_SECONDS) ?? currentMoment);
}

function updatePlaybackState() {
  timeline.setTime(player.time);
  if (data.moments.length) getElement("play-all").ariaPressed = player.playlist.length > 0;
  const time = player.time + TIME_TOLERANCE_SECONDS;
  const moment = [requestedMoment, ...moments].find((each) => each?.start <= time && time < each.end);
  if (moment === currentMoment) return;
  if (currentMoment) buttonByMoment.get(currentMoment).ariaCurrent = null;
  currentMoment = moment;
  if (!moment) return;
  const button = buttonByMoment.get(moment);
  button.ariaCurrent = "true";
  scrollIntoRange(getElement("moments"), button.offsetTop, button.offsetHeight);
}

momentLane.setMoments(moments);
timeline.setLanes([momentLane, ...classLanes, ...(data.level ? [new LevelLane(data.level)] : [])], data.duration);
player.addEventListener("seek", () => timeline.setTime(player.time, true));
player.addEventListener("update", updatePlaybackState);
for (const [moment, button] of buttonByMoment) button.addEventListener("click", () => playMoment(moment));
getElement("play-all")?.addEventListener("click", () => player.playIntervals(player.playlist.length ? [] : moments));
bindShortcuts(
  {
    ...player.shortcuts,
    ...timeline.shortcuts,
    n: playNextMoment,
    p: playPreviousMoment,
    j: () => playAdjacentEvent(1),
    k: () => playAdjacentEvent(-1),
  },
  player,
);
if (data.audio) {
  player.element.src = URL.createObjectURL(new Blob([Uint8Array.fromBase64(data.audio)], { type: "audio/ogg" }));
}
watchMedia(player.element, data.media);
