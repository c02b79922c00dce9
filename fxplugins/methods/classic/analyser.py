"""One run of a `classic` pack over one recording (first paper, sections 3.2 and 4)."""

import math
from collections.abc import Iterator
from functools import partial

import msgspec
import numpy as np

from fxplugins.frontends.classic import (
    ENERGY_COLUMN,
    GRID,
    STATIC_FEATURE_COUNT,
    ZERO_CROSSING_COLUMN,
    append_gradients,
    normalise_energy,
)
from fxplugins.methods.bayes import LikelihoodRatio, clamp_event_end, compute_attention
from fxplugins.methods.classic.decision import (
    WINDOW_FRAMES,
    WINDOW_HOP_FRAMES,
    WINDOW_HOP_SECONDS,
    SilenceThresholds,
    average_windows,
    classify_windows,
    smooth_decisions,
)
from fxplugins.methods.hmm_scoring import WindowScorer
from fxplugins.methods.spool import Spool
from fxplugins.methods.tracking import find_active_segments
from fxplugins.parallel import run_in_order
from fxregistry.contract.arrays import Bools, Floats
from fxregistry.contract.components import Setup
from fxregistry.contract.results import Change, Curve, Event, Findings
from fxregistry.contract.sound_classes import SoundClass

_WINDOWS_PER_BLOCK = 256


def _iter_events(sound_class: SoundClass, is_chosen: Bools, confidence: Floats, duration: float) -> Iterator[Event]:
    """Yield one event for each run of chosen windows. A window stands for the half second at its centre."""
    for start, stop in find_active_segments(is_chosen, max_gap_frames=0).tolist():
        start_time = (start + 0.5) * WINDOW_HOP_SECONDS if start else 0.0
        end_time = (stop + 0.5) * WINDOW_HOP_SECONDS
        event = Event(start_time, end_time, sound_class.label, float(confidence[start:stop].max()))
        if event.duration >= sound_class.limits.min_duration and event.start < duration:
            yield clamp_event_end(event, sound_class.limits, duration)


class ClassicAnalyser:
    """Spools the features to disk until the recording's maximum energy is known, then scores every window."""

    grid = GRID

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        front_end = setup.front_ends[setup.pack.front_end]
        self.measure = front_end.compute
        self._features = Spool(front_end.dimension)
        self._scorer = WindowScorer(
            [sound_class.hmm for sound_class in setup.classes], WINDOW_FRAMES, WINDOW_HOP_FRAMES
        )
        self._peak_energy = 0.0

    def push(self, features: Floats) -> list[Change]:
        self._features.append(features)
        self._peak_energy = max(self._peak_energy, float(features[:, ENERGY_COLUMN].max()))
        return []

    def finish(self, duration: float) -> Findings:
        setup = self._setup
        if 0 < len(self._features) < WINDOW_FRAMES:
            self._append_silence()
        energy, zero_crossing_rate, *class_scores = self._score_all_windows()
        is_silent = msgspec.convert(setup.pack.settings, SilenceThresholds).is_silent(energy, zero_crossing_rate)
        decisions = smooth_decisions(classify_windows(setup.classes, np.array(class_scores), is_silent))
        events: list[Event] = []
        curves = []
        for index, (sound_class, scores) in enumerate(zip(setup.classes, class_scores, strict=True)):
            confidence = LikelihoodRatio(sound_class).compute_posterior(scores) * ~is_silent
            events += _iter_events(sound_class, decisions == index, confidence, duration)
            relative_likelihood = np.exp(np.minimum(scores - scores[~is_silent].max(initial=-np.inf), 0)) * ~is_silent
            attention = compute_attention(energy, relative_likelihood)
            for kind, values in (("confidence", confidence), ("attention", attention)):
                # The first window is centred on the second value.
                curve_values = np.concatenate([values[:1], values], dtype=np.float32)
                curve_length = math.ceil(duration / WINDOW_HOP_SECONDS)
                curves.append(Curve(sound_class.label, kind, WINDOW_HOP_SECONDS, curve_values[:curve_length]))
        return Findings(tuple(events), tuple(curves) if setup.curves else ())

    def _append_silence(self) -> None:
        """Extend audio that is shorter than a window, so that every window that overlaps it is complete."""
        last_frame = self._features.read(len(self._features) - 1, len(self._features))
        silence = self.measure(np.zeros(GRID.before + WINDOW_FRAMES * GRID.hop + GRID.after, np.float32))
        self._features.append(append_gradients(np.vstack([last_frame, silence])[:, :STATIC_FEATURE_COUNT]))

    def _score_all_windows(self) -> Floats:
        """Return rows of each window's mean energy, its zero-crossing rate, and its score under each class."""
        block_frames = _WINDOWS_PER_BLOCK * WINDOW_HOP_FRAMES
        overlap = WINDOW_FRAMES - WINDOW_HOP_FRAMES
        starts = range(0, len(self._features) + 1, block_frames)
        blocks = (self._features.read(start, start + block_frames + overlap) for start in starts)
        jobs = (partial(self._score_block, block) for block in blocks)
        return np.concatenate(list(run_in_order(jobs, self._setup.workers if len(starts) > 1 else 1)), axis=1)

    def _score_block(self, block: Floats) -> Floats:
        features = normalise_energy(block, self._peak_energy)
        means = (average_windows(features[:, column]) for column in (ENERGY_COLUMN, ZERO_CROSSING_COLUMN))
        return np.vstack([*means, self._scorer([features] * len(self._setup.classes))])
