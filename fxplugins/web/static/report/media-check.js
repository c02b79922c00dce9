/** Explains why the recording does not play as the report shows it, and offers a file chooser. */
import { getElement } from "shared/dom.js";
import { formatWholeSeconds } from "shared/times.js";

// Containers and decoders disagree slightly about a file's duration.
const DURATION_TOLERANCE_SECONDS = 2;

function showProblem(message) {
  getElement("media-problem").hidden = !message;
  getElement("media-problem-text").textContent = message ?? "";
}

/** Return what is wrong with the loaded media, or null. `chosenFile` is null unless the user chose a file. */
function findProblem(element, media, chosenFile) {
  if (element.error || !element.getAttribute("src")) {
    return `${media.name} is not where this page expects it, or the browser cannot play its format.`;
  }
  if (!element.readyState) return null;
  if (chosenFile && media.byteCount !== null && chosenFile.size !== media.byteCount) {
    return `${chosenFile.name} is not the file that this report was made for, ${media.name}.`;
  }
  if (Math.abs(element.duration - media.duration) > DURATION_TOLERANCE_SECONDS) {
    const actual = Number.isFinite(element.duration) ? formatWholeSeconds(element.duration) : "an unknown time";
    return `This file lasts ${actual}, but the recording in this report lasts ${formatWholeSeconds(media.duration)}.`;
  }
  if (element instanceof HTMLVideoElement && !element.videoWidth) return "The browser cannot decode the video.";
  return null;
}

/** Whether the server of `url` ignores range requests, without which browsers cannot seek. */
async function lacksRangeSupport(url) {
  if (!url.startsWith("http")) return false;
  const response = await fetch(url, { headers: { Range: "bytes=0-0" }, cache: "no-store" });
  await response.body.cancel();
  return response.status === 200;
}

/** Check `element` against `media`, which is `{ name, byteCount, duration }`, now and whenever it loads a file. */
export function watchMedia(element, media) {
  let chosenFile = null;
  let serverProblem = null;
  const updateProblem = () => showProblem(serverProblem ?? findProblem(element, media, chosenFile));
  getElement("media-chooser").addEventListener("change", ({ target }) => {
    if (!target.files.length) return;
    [chosenFile] = target.files;
    serverProblem = null;
    element.src = URL.createObjectURL(chosenFile);
  });
  for (const name of ["error", "loadedmetadata"]) element.addEventListener(name, updateProblem);
  updateProblem();
  lacksRangeSupport(element.src).then((isLacking) => {
    if (isLacking) serverProblem = "The server does not support range requests, so the browser cannot seek.";
    updateProblem();
  }, updateProblem);
}
