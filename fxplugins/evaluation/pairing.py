"""Pairing each recording's reference labels with its estimate, from files, directories and tables."""

from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from statistics import median

from fxplugins.evaluation.comparison import get_last_end
from fxplugins.formats.json_results import read_durations
from fxplugins.formats.reading import get_label_suffixes, read_label_file, select_recording
from fxplugins.formats.recording_names import get_recording_stem, match_recordings, normalise_name, strip_media_suffix
from fxplugins.formats.sidecars import RecordingLabels, is_uninformative, list_label_files, select_consistent_labels
from fxplugins.formats.tables.units import build_unit_error, has_integer_times, probe_recording
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError, UsageError
from fxregistry.registry import Registry

# Integer times are taken for another unit if they are this many times the other side's, in events this long.
_MIN_UNIT_RATIO = 100
_MIN_UNIT_EVIDENCE_SECONDS = 100


@dataclass(frozen=True)
class RecordingPair:
    """One recording's labels. `duration` is None if neither the recording nor a JSON result gives it."""

    reference: RecordingLabels
    estimate: RecordingLabels
    duration: float | None


@dataclass
class _LabelIndex:
    """One side's labels and read errors by recording. `table_path` is set if a table names its recordings."""

    labels: defaultdict[str, list[RecordingLabels]] = field(default_factory=lambda: defaultdict(list))
    errors: dict[str, LabelError] = field(default_factory=dict)
    table_path: Path | None = None

    @property
    def keys(self) -> list[str]:
        return list({**self.labels, **self.errors})

    def get_labels(self, key: str) -> RecordingLabels:
        if key in self.errors:
            raise self.errors[key]
        return select_consistent_labels(self.labels[key])


def pair_recordings(
    reference: Path, estimate: Path, registry: Registry, warn: Callable[[str], None]
) -> list[RecordingPair]:
    """Read and pair two sides, each a label file or a directory.

    Files pair by relative path and stem, and a table's rows by the name in its file column. Two files of one
    recording each pair whatever their names.
    """
    reference_files, estimate_files = _list_files(reference, registry), _list_files(estimate, registry)
    is_file_pair = not reference.is_dir() and not estimate.is_dir()
    references = _index_labels(reference, reference_files, set(estimate_files.values()), registry)
    estimates = _index_labels(estimate, estimate_files, set(reference_files.values()), registry)
    if is_file_pair and len(references.keys) == len(estimates.keys) == 1:
        matches = {references.keys[0]: estimates.keys[0]}
    elif table_path := estimates.table_path or references.table_path:
        matches = match_recordings(estimates.keys, references.keys, table_path)
    else:
        matches = {key: key for key in set(references.keys) & set(estimates.keys)}
    is_empty_table = not estimate.is_dir() and not any(each[0].events for each in estimates.labels.values())
    if is_empty_table and not matches:
        estimates.table_path = estimate
    elif not matches:
        raise UsageError(f"{reference} and {estimate} have no recording in common; files pair by path and stem")
    label_pairs = []
    for key in references.keys:
        if key in matches:
            label_pairs.append((references.get_labels(key), estimates.get_labels(matches[key])))
        elif key in references.errors:
            warn(f"left out, with no estimate: {references.errors[key]}")
        elif estimates.table_path:
            # A table of detections has no row for a recording without events.
            label_pairs.append((references.get_labels(key), RecordingLabels(estimates.table_path, [], key)))
        elif estimate.is_dir():
            # Omitting it would hide its misses.
            description = key if references.table_path else references.labels[key][0].path
            raise UsageError(f"{description} has no estimate in {estimate}; an empty file stands for no events")
    if not is_empty_table and (reference.is_dir() or references.table_path):
        for key in sorted(set(estimates.keys) - set(matches.values())):
            is_file = key in estimates.labels and not estimates.table_path
            warn(f"left out, with no reference: {estimates.labels[key][0].path if is_file else key}")
    json_durations = {path: read_durations(path) for path in {labels.path for pair in label_pairs for labels in pair}}
    return [_build_pair(*pair, json_durations) for pair in label_pairs]


def _list_files(root: Path, registry: Registry) -> dict[Path, str]:
    """Map each label file to its key: the path below `root`, with the recording's stem as its name."""
    if not root.exists():
        raise UsageError(f"{root}: there is no such file or directory")
    if not root.is_dir():
        return {root: get_recording_stem(root)}
    paths = list_label_files(root, get_label_suffixes(registry))
    return {path: str(normalise_name(path.parent.relative_to(root)) / get_recording_stem(path)) for path in paths}


def _index_labels(root: Path, files: Mapping[Path, str], other_keys: Container[str], registry: Registry) -> _LabelIndex:
    index = _LabelIndex()
    for path, key in files.items():
        try:
            events_by_name = read_label_file(path, registry)
        except LabelError as error:
            if path == root:
                raise
            if not is_uninformative(path, {}):
                index.errors[key] = error
            continue
        if path != root and is_uninformative(path, events_by_name):
            continue
        if _is_table(events_by_name, key, other_keys):
            index.table_path = path
            for name, events in events_by_name.items():
                index.labels[str(PurePosixPath(key).parent / normalise_name(name))].append(
                    RecordingLabels(path, events, name)
                )
        else:
            events = select_recording(events_by_name, None, path)
            index.labels[key].append(RecordingLabels(path, events, next(iter(events_by_name), "")))
    return index


def _is_table(events_by_name: Mapping[str, list[Event]], key: str, other_keys: Container[str]) -> bool:
    """Return whether the names in a file, and not the file's own name, identify its recordings."""
    if len(events_by_name) != 1:
        return bool(events_by_name)
    stem = strip_media_suffix(normalise_name(next(iter(events_by_name))))
    return key not in other_keys and stem not in {"", "-", PurePosixPath(key).name}


def _build_pair(
    reference: RecordingLabels, estimate: RecordingLabels, json_durations: Mapping[Path, Mapping[str, float]]
) -> RecordingPair:
    duration = None
    for labels, other in ((estimate, reference), (reference, estimate)):
        duration = duration or json_durations[labels.path].get(labels.name)
        if not duration and (recording := probe_recording(labels.path, labels.name)):
            duration = recording.duration
        if (
            has_integer_times(labels.events)
            and get_last_end(labels.events) > _MIN_UNIT_RATIO * get_last_end(other.events) > 0
            and median(event.duration for event in labels.events) >= _MIN_UNIT_EVIDENCE_SECONDS
        ):
            raise build_unit_error(labels.path, f"they are over {_MIN_UNIT_RATIO} times those of {other.path}")
    return RecordingPair(reference, estimate, duration)
