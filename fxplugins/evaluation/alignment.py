"""Bringing the labels of references and estimates into one vocabulary: spelling, groups and selection."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from fxplugins.formats.label_intervals import IGNORED_SUFFIX, drop_ignored_events, normalise_label
from fxregistry.contract.results import Event
from fxregistry.errors import UsageError

MAX_LABELS = 200
DEFAULT_GROUPS = {"reaction": ("laughter", "applause", "cheer")}

type Pair = tuple[Sequence[Event], Sequence[Event]]


@dataclass(frozen=True)
class AlignedPairs:
    """(reference, estimate) pairs in one vocabulary, with the sorted labels to score and the groups applied."""

    pairs: list[Pair]
    labels: list[str]
    groups: dict[str, tuple[str, ...]]

    def split_by_label(self) -> dict[str, list[Pair]]:
        """Return the pairs reduced to each label's events, and the reference's ignored time for it."""
        indexed = [(_index_by_label(reference), _index_by_label(estimate)) for reference, estimate in self.pairs]
        return {
            label: [
                (reference[label] + reference[label + IGNORED_SUFFIX] + reference[IGNORED_SUFFIX], estimate[label])
                for reference, estimate in indexed
            ]
            for label in self.labels
        }


def align_labels(
    pairs: Iterable[Pair], only: Iterable[str] | None = None, groups: Mapping[str, Sequence[str]] | None = None
) -> AlignedPairs:
    """Unify spellings, rename the members of `groups`, and keep the labels in `only`."""
    pairs = list(pairs)
    respell = _build_respeller(pairs)
    pairs = _rename_pairs(pairs, respell)
    selected = None if only is None else set(map(respell, only))
    reference_labels = {event.label for reference, _ in pairs for event in reference}
    if groups is None:
        scored_labels = reference_labels & (selected or reference_labels)
        groups = {name: members for name, members in DEFAULT_GROUPS.items() if respell(name) in scored_labels}
    for name, members in groups.items():
        is_in_reference = respell(name) in reference_labels
        pairs = _apply_group(pairs, respell(name), set(map(respell, members)), is_in_reference=is_in_reference)
    labels = sorted({event.label for pair in pairs for events in pair for event in drop_ignored_events(events)})
    if selected is not None:
        if unknown := selected.difference(labels):
            raise UsageError(f"neither side has the label {min(unknown)!r}; choose from {', '.join(labels)}")
        labels = sorted(selected)
        pairs = _rename_pairs(pairs, lambda label: label if label in selected else None)
    if len(labels) > MAX_LABELS:
        raise UsageError(f"there are {len(labels)} different labels, and the limit is {MAX_LABELS}; use --only")
    return AlignedPairs(pairs, labels, {name: tuple(members) for name, members in groups.items()})


def rename_events(events: Sequence[Event], rename: Callable[[str], str | None]) -> list[Event]:
    """Rename labels, keeping any "?", and drop the events for which `rename` returns None."""
    names: dict[str, str] = {IGNORED_SUFFIX: IGNORED_SUFFIX}
    for label in {event.label for event in events} - {IGNORED_SUFFIX}:
        if (name := rename(label.rstrip(IGNORED_SUFFIX).rstrip())) is not None:
            names[label] = name + IGNORED_SUFFIX if label.endswith(IGNORED_SUFFIX) else name
    kept = ((event, names[event.label]) for event in events if event.label in names)
    return [event if name == event.label else replace(event, label=name) for event, name in kept]


def _index_by_label(events: Iterable[Event]) -> defaultdict[str, list[Event]]:
    events_by_label = defaultdict(list)
    for event in events:
        events_by_label[event.label].append(event)
    return events_by_label


def _build_respeller(pairs: Sequence[Pair]) -> Callable[[str], str]:
    """Return a function that maps a label to the estimate's spelling, unless the estimate has several."""
    estimate_spellings: defaultdict[str, set[str]] = defaultdict(set)
    for label in {event.label for _, estimate in pairs for event in drop_ignored_events(estimate)}:
        estimate_spellings[normalise_label(label)].add(label)
    reference_labels = sorted({event.label for reference, _ in pairs for event in drop_ignored_events(reference)})
    spellings = {normalise_label(label): {label} for label in reference_labels} | estimate_spellings

    def respell_label(label: str) -> str:
        candidates = spellings.get(normalise_label(label), set())
        return min(candidates) if len(candidates) == 1 else label

    return respell_label


def _apply_group(pairs: Sequence[Pair], name: str, members: set[str], *, is_in_reference: bool) -> list[Pair]:
    """Rename `members` to `name`. A reference that uses `name` itself loses its events of the members."""

    def rename_member(label: str) -> str:
        return name if label in members else label

    def drop_member(label: str) -> str | None:
        return None if label in members - {name} else label

    rename_reference = drop_member if is_in_reference else rename_member
    return [
        (rename_events(reference, rename_reference), rename_events(estimate, rename_member))
        for reference, estimate in pairs
    ]


def _rename_pairs(pairs: Sequence[Pair], rename: Callable[[str], str | None]) -> list[Pair]:
    return [(rename_events(reference, rename), rename_events(estimate, rename)) for reference, estimate in pairs]
