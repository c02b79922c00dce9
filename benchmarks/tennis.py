"""The pack `tennis`: each stage on composed matches, and racquet hits in real recordings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import fxplugins
from benchmarks.harness import print_table
from benchmarks.sequence import load_recordings
from benchmarks.stages import System, iter_stage_rows
from fxplugins.evaluation.metrics import Counts, count_by_event
from fxplugins.frontends import mfcc
from fxplugins.frontends.tennis_mlp import OUTPUTS
from fxplugins.methods.sequence.settings import update_settings
from fxplugins.methods.sequence.training.loss import compute_f1_scores
from fxplugins.methods.sequence.training.pack import TrainedPack, train_on_tracks
from fxplugins.methods.sequence.training.tracks import TrackStore
from recipes.packs.tennis.matches import compose_mixture
from recipes.packs.tennis.pack import compose_tracks, split_clips
from recipes.packs.tennis.sounds import SoundSampler

_TRAINING_MATCH_COUNT = 40
_TEST_MATCH_COUNT = 60
# Not the seed on whose matches the pack's settings were chosen.
_TEST_SEED = 100


def _create_systems(clips_directory: Path) -> list[System]:
    """Return the paper's system and the bundled pack, with the same matches composed from held-out recordings."""
    registry, (training_clips, held_out_clips) = fxplugins.Registry(), split_clips(clips_directory)
    bundled = TrainedPack(registry.pack("tennis"), [registry.find(f"tennis/{label}").sound for label in OUTPUTS])
    mfcc_front_end = registry.front_ends[mfcc.NAME]
    sampler = SoundSampler(training_clips, np.random.default_rng(0))
    training_tracks = compose_tracks(sampler, mfcc_front_end, _TRAINING_MATCH_COUNT, match_probability=1)
    paper = train_on_tracks("paper", mfcc.NAME, OUTPUTS, training_tracks, fxplugins.Plan(states=1, grammar_factor=1))
    sampler = SoundSampler(held_out_clips, np.random.default_rng(_TEST_SEED))
    stores = TrackStore(mfcc_front_end), TrackStore(registry.front_ends[bundled.pack.front_end])
    matches = (compose_mixture(sampler, match_probability=1) for _ in range(_TEST_MATCH_COUNT))
    paper_tracks, bundled_tracks = zip(
        *([store.add_samples(*match) for store in stores] for match in matches), strict=True
    )
    return [System(paper, paper_tracks, training_tracks), System(bundled, bundled_tracks)]


def _iter_class_rows(systems: Sequence[System]) -> Iterator[list[str]]:
    """Yield each class's frame F1 without, then with, the pitch and voicing limits."""
    columns = [
        zip(*(compute_f1_scores(system.compute_confusion(off)) for off in (["pitch_limits"], [])), strict=True)
        for system in systems
    ]
    for label, *pairs in zip(OUTPUTS, *columns, strict=True):
        yield [f"`{label}`", *(f"{without:.3f} to {with_limits:.3f}" for without, with_limits in pairs)]


def _iter_hit_rows(data: Path) -> Iterator[list[str]]:
    rallies, stage = load_recordings(data / "rallies"), load_recordings(data / "stage")
    stage_minutes = sum(len(samples) for samples, _ in stage) / mfcc.RATE / 60
    for disabled in ("", "mapping", "duration_limits", "pitch_limits", "durations"):
        registry = fxplugins.Registry()
        if disabled:
            registry.packs["tennis"] = update_settings(registry.pack("tennis"), off=[disabled])
        detector = fxplugins.Detector("tennis", only="ball_hit", curves=False, registry=registry)
        pairs = ((events, detector.detect(samples, rate=mfcc.RATE).events) for samples, events in rallies)
        counts = sum((count_by_event(*pair, "ball_hit", onsets=True) for pair in pairs), Counts())
        false_hits = sum(len(detector.detect(samples, rate=mfcc.RATE).events) for samples, _ in stage)
        name = f"Without `{disabled}`" if disabled else "Every stage, as bundled"
        yield [
            name,
            f"{counts.f1:.3f}",
            str(counts.false_alarms),
            str(counts.misses),
            f"{false_hits / stage_minutes:.2f}",
        ]


def run(data: Path, work: Path) -> None:
    systems, names = _create_systems(data / "clips"), ["The paper's system", "`tennis`"]
    print_table(["Frame error on composed matches", *names], iter_stage_rows(systems))
    print_table(["Frame F1, without and with pitch and voicing limits", *names], _iter_class_rows(systems))
    print_table(["`tennis`", "Onset F1", "False", "Missed", "False hits a minute on `stage`"], _iter_hit_rows(data))
