"""Training a sequence pack on a directory of recordings and label files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from fxplugins.formats.label_intervals import drop_ignored_events
from fxplugins.formats.sidecars import pair_labels
from fxplugins.frontends import mfcc
from fxplugins.media.audio.decoding import open_media
from fxplugins.media.audio.loading import iter_mono_blocks
from fxplugins.media.discovery import find_media_files
from fxplugins.media.selection import AudioSelection, NumberChoice
from fxplugins.methods.sequence.method import check_front_end
from fxplugins.methods.sequence.settings import MAX_CLASSES, PackSettings, parse_settings
from fxplugins.methods.sequence.training.plan import Plan
from fxplugins.methods.sequence.training.tracks import TrackStore, label_frames
from fxregistry.contract.results import Event
from fxregistry.contract.sound_classes import check_label, check_pack_name
from fxregistry.errors import LabelError, PluginError, UsageError
from fxregistry.registry import Registry, get_by_name
lazy from fxplugins.methods.sequence.training.pack import TrainedPack, train_on_tracks

MAX_HOURS = 6
_MAX_LABEL_OVERRUN_SECONDS = 1
_MAX_UNLABELLED_END_SECONDS = 300

type _Warn = Callable[[str], None]


def _read_labels(
    directory: Path, registry: Registry, selection: AudioSelection, warn: _Warn
) -> dict[Path, list[Event]]:
    """Return the events of each labelled recording, or raise an error before any audio is decoded."""
    if not directory.is_dir():
        raise UsageError(f"{directory} is not a directory; name one that contains recordings and their label files")
    pairing = pair_labels(find_media_files(directory), registry, warn, label_paths=[directory])
    pairing.check_unpaired()
    if not any(pairing.labels.values()):
        raise UsageError(f"{directory} contains no recording with a label file, such as match.wav with match.txt")
    for message in pairing.unpaired.values():
        warn(message)
    events_by_path = {}
    total_seconds = 0.0
    for path, labels in pairing.labels.items():
        if labels is None:
            warn(f"{path} has no label file, so it is left out")
            continue
        events_by_path[path] = labels.events
        with open_media(path, selection) as media:
            total_seconds += media.duration or max((event.end for event in labels.events), default=0)
        if total_seconds > MAX_HOURS * 3600:
            raise UsageError(f"{directory} contains over {MAX_HOURS} hours of audio; 20 labelled minutes are enough")
        for event in drop_ignored_events(labels.events):
            try:
                check_label(event.label)
            except PluginError as error:
                raise LabelError(f"{labels.path}: at {event.start:g} s: {error}") from error
    return events_by_path


def _list_labels(events: Sequence[Event], plan: Plan, warn: _Warn) -> list[str]:
    labels = sorted({event.label for event in drop_ignored_events(events)})
    if not 0 < len(labels) <= MAX_CLASSES:
        raise UsageError(f"the label files name {len(labels)} classes, and a pack takes 1 to {MAX_CLASSES}")
    for name in (*(plan.speech or ()), *(plan.strokes or ()), *(plan.crowd or ())):
        get_by_name(dict.fromkeys(labels), name, "label")
    first_spellings: dict[str, str] = {}
    for label in labels:
        if (other := first_spellings.setdefault(label.casefold(), label)) != label:
            warn(f"{other!r} and {label!r} differ only in case, and are trained as two classes")
    return labels


def _check_label_times(path: Path, events: Sequence[Event], duration: float, warn: _Warn) -> None:
    if not (last := max(events, key=lambda event: event.end, default=None)):
        return
    if last.start > duration + _MAX_LABEL_OVERRUN_SECONDS:
        raise LabelError(f"{path} lasts {duration:.1f} s, but has a label at {last.start:g} s; check its label file")
    if duration - last.end > _MAX_UNLABELLED_END_SECONDS:
        warn(f"{path}: everything after {last.end:.0f} s is trained as background; label it ? to leave it out")


def train_pack(
    name: str,
    folder: str | Path,
    plan: Plan | None = None,
    *,
    front_end: str = mfcc.NAME,
    track: NumberChoice = None,
    channel: NumberChoice = None,
    registry: Registry | None = None,
    warn: _Warn = lambda _: None,
) -> TrainedPack:
    """Train a pack on the labelled recordings in the directory `folder`. Nothing is written: call `write_pack`.

    Unlabelled time becomes the background class, and time under a label that ends in "?" is ignored.
    `warn` is called with each probable mistake in the directory.
    """
    check_pack_name(name)
    plan = plan or Plan()
    registry = registry or Registry()
    selection = AudioSelection.parse(track, channel)
    parse_settings(plan.get_settings(), PackSettings)
    feature_extractor = get_by_name(registry.front_ends, front_end, "front end")
    check_front_end(feature_extractor)
    events_by_path = _read_labels(Path(folder), registry, selection, warn)
    all_events = [event for events in events_by_path.values() for event in events]
    labels = _list_labels(all_events, plan, warn)
    store = TrackStore(feature_extractor)
    tracks = []
    for path, events in events_by_path.items():
        blocks = iter_mono_blocks(path, mfcc.RATE, selection, warn)
        tracks.append(store.add_track(blocks, partial(label_frames, events, labels)))
        _check_label_times(path, events, len(tracks[-1]) * mfcc.HOP_SECONDS, warn)
    point_labels = [label for label in labels if not median(e.duration for e in all_events if e.label == label)]
    return train_on_tracks(name, front_end, labels, tracks, replace(plan, instants=[*plan.instants, *point_labels]))
