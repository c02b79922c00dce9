"""Sequence packs on finch song: each stage, each HMM topology, and the cost of twenty classes."""

import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

import fxplugins
from benchmarks.harness import print_table
from benchmarks.stages import System, format_error, iter_stage_rows
from fxplugins import Event, Plan
from fxplugins.frontends import mfcc
from fxplugins.media.discovery import find_media_files
from fxplugins.methods.sequence.training.pack import train_on_tracks
from fxplugins.methods.sequence.training.tracks import IGNORED_CLASS, Track, TrackStore, label_frames
from fxregistry.contract.arrays import Floats

type Recording = tuple[Floats, list[Event]]


def load_recordings(directory: Path) -> list[Recording]:
    return [
        (fxplugins.load_audio(path, mfcc.RATE), fxplugins.read_labels(path.with_suffix(".txt")))
        for path in find_media_files(directory)
    ]


def _compute_tracks(recordings: Iterable[Recording], labels: Sequence[str]) -> list[Track]:
    store, tracks = TrackStore(fxplugins.Registry().front_ends[mfcc.NAME]), []
    for samples, events in recordings:
        classes = label_frames(events, labels, len(samples) // mfcc.HOP)
        tracks.append(store.add_samples(samples, np.where(classes < len(labels), classes, IGNORED_CLASS)))
    return tracks


def _train_systems(training: Sequence[Recording], test: Sequence[Recording], *plans: Plan) -> Iterator[System]:
    labels = sorted({event.label for _, events in training for event in events})
    training_tracks, test_tracks = _compute_tracks(training, labels), _compute_tracks(test, labels)
    for plan in plans:
        yield System(train_on_tracks("finch", mfcc.NAME, labels, training_tracks, plan), test_tracks, training_tracks)


def _add_reversed(recordings: Sequence[Recording]) -> list[Recording]:
    """Add a reversed copy of each song, whose labels are further classes."""
    extended = list(recordings)
    for samples, events in recordings:
        end = len(samples) / mfcc.RATE
        extended.append(
            (samples[::-1], [Event(max(end - e.end, 0), end - e.start, f"{e.label} reversed") for e in events])
        )
    return extended


def _measure_twenty_classes(training: Sequence[Recording], test: Sequence[Recording], home: Path) -> list[str]:
    test = _add_reversed(test)
    (system,) = _train_systems(_add_reversed(training), test, Plan())
    fxplugins.write_pack(system.trained.pack, system.trained.classes, home / "plugins/finch")
    detector = fxplugins.Detector("finch", curves=False, workers=1, registry=fxplugins.Registry(home))
    hour = np.resize(np.concatenate([samples for samples, _ in test]), 3600 * mfcc.RATE)
    start = time.process_time()
    detector.detect(hour, rate=mfcc.RATE)
    cpu_seconds = time.process_time() - start
    return [str(len(system.trained.classes)), format_error(system.compute_confusion()), f"{cpu_seconds:.1f}"]


def run(data: Path, work: Path) -> None:
    training, test = load_recordings(data / "finch/train"), load_recordings(data / "finch/test")
    systems = list(_train_systems(training, test, Plan(states=1, grammar_factor=1), Plan(ergodic=True), Plan()))
    print_table(["Frame error on finch song", "The paper's GMMs", "`--ergodic`", "Default"], iter_stage_rows(systems))
    print_table(
        ["Classes", "Frame error", "CPU s per hour"], [_measure_twenty_classes(training, test, work / "sequence")]
    )
