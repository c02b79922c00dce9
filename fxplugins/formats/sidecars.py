"""Pairing recordings with their labels: sidecar files of the same stem, and tables of several recordings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fxplugins.formats.reading import get_label_suffixes, read_label_file, select_recording
from fxplugins.formats.recording_names import find_recording, get_recording_name, match_recordings, normalise_name
from fxplugins.formats.review import REVIEW_SUFFIX, read_review
from fxplugins.formats.tables.rows import has_time_rows
from fxregistry.contract.results import Event
from fxregistry.errors import LabelError
from fxregistry.registry import Registry

# Files with these suffixes often hold something other than labels.
_GENERIC_SUFFIXES = frozenset({".txt", ".csv", ".tsv", ".json", ".jsonl"})
# Subtitles and edit lists count as labels only if they have events and no other label file exists.
_EDITOR_SUFFIXES = frozenset({".srt", ".vtt", ".edl", ".xml", ".fcpxml", ".otio"})
_REPORT_ENDINGS = (".summary.csv", ".chapters.txt")
_UNSUPPORTED_SUFFIXES = frozenset(
    {".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".mat", ".rttm", ".trs", ".phn", ".wrd", ".labels", ".label"}
)
_MAX_TIME_DIFFERENCE_SECONDS = 0.002
_MAX_REPORTED_FILES = 5
_UNMATCHED_MESSAGE = "{path} labels none of these recordings; give it a recording's stem or a file column"


@dataclass(frozen=True)
class RecordingLabels:
    """One recording's events, sorted by start, and the label file that they come from.

    `name` is the recording's name within that file, or "" if the file states none.
    """

    path: Path
    events: list[Event]
    name: str = ""


@dataclass(frozen=True)
class LabelPairing:
    """`labels` is None for a recording without labels. `unpaired` maps unused label files to an error message."""

    labels: dict[Path, RecordingLabels | None]
    unpaired: dict[Path, str] = field(default_factory=dict)

    def check_unpaired(self) -> None:
        """Raise LabelError if a label file is unused while a recording has no labels."""
        if self.unpaired and None in self.labels.values():
            messages = list(self.unpaired.values())
            if len(messages) > _MAX_REPORTED_FILES:
                messages[_MAX_REPORTED_FILES:] = [f"and {len(messages) - _MAX_REPORTED_FILES} more files"]
            raise LabelError(f"label files cannot be read or paired; correct or move them: {'; '.join(messages)}")


def pair_labels(
    recordings: Iterable[Path], registry: Registry, warn: Callable[[str], None], *, label_paths: Iterable[Path] = ()
) -> LabelPairing:
    """Read the labels of each recording from its directory and from `label_paths`.

    `label_paths` are label files, or directories that are searched at any depth. A recording is omitted, with
    a warning, if it shares a sidecar with another or if a table lists its neighbours and not it. Raises
    LabelError for an unreadable sidecar, and for label files that disagree about a recording.
    """
    recordings, label_paths = list(recordings), list(label_paths)
    suffixes = get_label_suffixes(registry)
    files = _list_candidate_files(recordings, label_paths, suffixes | _UNSUPPORTED_SUFFIXES)
    sidecars = _find_sidecars(recordings, [path for path in files if path.suffix.lower() in suffixes])
    found: defaultdict[Path, list[RecordingLabels]] = defaultdict(list)
    tables_by_directory: dict[Path, Path] = {}
    unpaired = {}
    # Each label file that matches none of `recordings`, and the media file beside it that has its stem.
    unmatched: dict[Path, Path | None] = {}
    for path in files:
        try:
            events_by_name = read_label_file(path, registry)
        except LabelError as error:
            if path.suffix.lower() in _EDITOR_SUFFIXES and path not in label_paths:
                continue
            if path in sidecars or path in label_paths:
                raise
            if path.suffix.lower() not in _GENERIC_SUFFIXES or has_time_rows(path):
                unpaired[path] = str(error)
            continue
        if is_uninformative(path, events_by_name):
            continue
        if path in sidecars and len(events_by_name) <= 1:
            for recording in sidecars[path]:
                found[recording].append(RecordingLabels(path, select_recording(events_by_name, None, path)))
        elif matches := match_recordings(events_by_name, recordings, path):
            for recording, name in matches.items():
                found[recording].append(RecordingLabels(path, events_by_name[name], name))
                tables_by_directory[recording.parent] = path
        elif path in label_paths:
            raise LabelError(_UNMATCHED_MESSAGE.format(path=path))
        elif any(events_by_name.values()):
            unmatched[path] = find_recording(path, next(iter(events_by_name)) or get_recording_name(path))
    labels = {
        recording: select_consistent_labels(found[recording]) if recording in found else None
        for recording in recordings
    }
    for path, media_path in unmatched.items():
        # `show.mp4.txt` is unused beside `show.wav` alone, but not beside `show.mp4`.
        if media_path is None or (media_path in labels and labels[media_path] is None):
            unpaired[path] = _UNMATCHED_MESSAGE.format(path=path)
    return LabelPairing(_drop_unusable_recordings(labels, sidecars, tables_by_directory, warn), unpaired)


def select_consistent_labels(candidates: Sequence[RecordingLabels]) -> RecordingLabels:
    """Return the first of one recording's label files, or raise LabelError if they differ.

    Subtitles and edit lists count only if there is no other label file.
    """
    candidates = [each for each in candidates if each.path.suffix.lower() not in _EDITOR_SUFFIXES] or candidates
    if not all(_are_events_equal(candidates[0].events, other.events) for other in candidates[1:]):
        paths = " and ".join(str(each.path) for each in candidates)
        raise LabelError(f"{paths} label one recording differently; move all but one away")
    return candidates[0]


def list_label_files(directory: Path, suffixes: set[str], pattern: str = "**/*") -> list[Path]:
    """Return the sorted files that match `pattern` and `suffixes`, except hidden ones and our reports."""
    paths = (path for path in directory.glob(pattern) if path.suffix.lower() in suffixes and path.is_file())
    paths = (path for path in paths if not path.name.lower().endswith(_REPORT_ENDINGS))
    return sorted(path for path in paths if not any(part.startswith(".") for part in path.relative_to(directory).parts))


def _list_candidate_files(recordings: Sequence[Path], label_paths: Sequence[Path], suffixes: set[str]) -> list[Path]:
    paths = [path for path in label_paths if not path.is_dir()]
    for directory in dict.fromkeys(recording.parent for recording in recordings):
        paths += list_label_files(directory, suffixes, "*")
    for directory in filter(Path.is_dir, label_paths):
        paths += list_label_files(directory, suffixes)
    unique_paths: dict[Path, Path] = {}
    for path in paths:
        unique_paths.setdefault(_get_absolute_path(path), path)
    return list(unique_paths.values())


def is_uninformative(path: Path, events_by_name: dict[str, list[Event]]) -> bool:
    """Return whether a file is subtitles or an edit list without events, or a review without verdicts."""
    if path.suffix.lower() == REVIEW_SUFFIX:
        review = read_review(path)
        return not review.events and not review.ranges
    return path.suffix.lower() in _EDITOR_SUFFIXES and not any(events_by_name.values())


def _get_absolute_path(path: Path) -> Path:
    return path.parent.resolve() / path.name


def _find_sidecars(recordings: Sequence[Path], files: Sequence[Path]) -> dict[Path, list[Path]]:
    """Map each sidecar to its recordings. `show.mp4.txt` takes precedence over `show.txt`."""
    files_by_name = defaultdict(list)
    for path in files:
        for name in {get_recording_name(path), normalise_name(path.stem).name}:
            files_by_name[path.parent.resolve(), name].append(path)
    sidecars = defaultdict(list)
    for recording in recordings:
        directory, file_name = recording.parent.resolve(), normalise_name(recording.name)
        # `view` extracts the audio of show.mp4 as show.sv.wav.
        stems = {file_name.stem, file_name.stem.removesuffix(".sv")}
        sidecar_paths = list(files_by_name[directory, file_name.name])
        # Reviews and exports get such a name by default, so they do not hide a label file.
        if all(path.suffix.lower() in {REVIEW_SUFFIX, *_EDITOR_SUFFIXES} for path in sidecar_paths):
            sidecar_paths += [path for stem in stems for path in files_by_name[directory, stem]]
        for path in sidecar_paths:
            sidecars[path].append(recording)
    return dict(sidecars)


def _drop_unusable_recordings(
    labels: dict[Path, RecordingLabels | None],
    sidecars: dict[Path, list[Path]],
    tables_by_directory: dict[Path, Path],
    warn: Callable[[str], None],
) -> dict[Path, RecordingLabels | None]:
    kept = {}
    for recording, own in labels.items():
        copies = sidecars.get(own.path, []) if own else []
        if own and recording in copies[:-1]:
            warn(f"{recording} shares {own.path.name} with {copies[-1].name}, so it was left out")
        elif own is None and (table_path := tables_by_directory.get(recording.parent)):
            warn(
                f"{recording} has no row in {table_path}, so it was left out; a row with only its name means no events"
            )
        else:
            kept[recording] = own
    return kept


def _are_events_equal(first: Sequence[Event], second: Sequence[Event]) -> bool:
    return len(first) == len(second) and all(
        one.label == other.label
        and abs(one.start - other.start) + abs(one.end - other.end) < _MAX_TIME_DIFFERENCE_SECONDS
        for one, other in zip(first, second, strict=True)
    )
