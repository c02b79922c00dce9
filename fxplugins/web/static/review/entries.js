/**
 * Entries are what the page lists and selects: items of the review file, or proposals that are not in it yet.
 *
 * An entry has an item's fields, plus `id`, `recordingId` and, for an event, its `confidence` if that is known.
 * A proposed event's `verdict` is null. A selection that is not an item has the type "interval".
 */

const ITEM_FIELDS = {
  event: ["label", "verdict", "detection"],
  range: [],
  moment: ["label", "position", "title", "score", "kept"],
};

/** Return the item that the review file stores for `entry`. */
export function toItem(entry) {
  return Object.fromEntries(["type", "start", "end", ...ITEM_FIELDS[entry.type]].map((name) => [name, entry[name]]));
}

/** Return the entries of one type among a recording's items. */
export function getEntries(items, recordingId, type) {
  return [...items].filter(([, item]) => item.type === type).map(([id, item]) => ({ ...item, id, recordingId }));
}

/** Return an entry with no verdict. Its id depends only on the detection, so that every tab derives the same one. */
export function createProposal(recordingId, { start, end, label, confidence }) {
  const id = `${start}-${end}-${hashText(label)}`;
  return {
    type: "event",
    id,
    recordingId,
    start,
    end,
    label,
    confidence,
    verdict: null,
    detection: { start, end, label },
  };
}

function hashText(text) {
  const MULTIPLIER = 31;
  return [...text].reduce((hash, character) => (hash * MULTIPLIER + character.codePointAt(0)) >>> 0, 0).toString(36);
}

export function compareByStart(a, b) {
  return a.start - b.start;
}

/** Return the intervals that `event` gives a verdict on for `label`: its own, and its detection's. */
function getVerdictIntervals(event, label) {
  return [event, event.detection].filter((interval) => interval?.label === label);
}

function getMidpoint({ start, end }) {
  return (start + end) / 2;
}

export function containsMidpoint({ start, end }, event) {
  return start <= getMidpoint(event) && getMidpoint(event) <= end;
}

/** Return the reviewed event that gives a verdict on the midpoint of `proposal`, if there is one. */
export function findVerdict(reviewedEvents, proposal) {
  const coversProposal = (event) =>
    getVerdictIntervals(event, proposal.label).some((interval) => containsMidpoint(interval, proposal));
  return reviewedEvents.find(({ id }) => id === proposal.id) ?? reviewedEvents.find(coversProposal);
}

/** Return the proposals whose midpoints are outside `intervals`, in one sweep. */
function excludeCovered(proposals, intervals) {
  const remaining = intervals.toSorted((a, b) => b.start - a.start);
  let coveredTo = -Infinity;
  return proposals
    .toSorted((a, b) => getMidpoint(a) - getMidpoint(b))
    .filter((proposal) => {
      const time = getMidpoint(proposal);
      while (remaining.at(-1)?.start <= time) coveredTo = Math.max(coveredTo, remaining.pop().end);
      return time > coveredTo;
    });
}

/** Return the reviewed events and the proposals that have no verdict, in order of time. */
export function mergeEvents(reviewedEvents, ranges, proposals) {
  const confidences = new Map(proposals.map(({ id, confidence }) => [id, confidence]));
  const unreviewed = [...Map.groupBy(proposals, ({ label }) => label)].flatMap(([label, group]) =>
    excludeCovered(group, [...ranges, ...reviewedEvents.flatMap((event) => getVerdictIntervals(event, label))]),
  );
  const reviewed = reviewedEvents.map((event) => ({ ...event, confidence: confidences.get(event.id) }));
  return [...reviewed, ...unreviewed].sort(compareByStart);
}
