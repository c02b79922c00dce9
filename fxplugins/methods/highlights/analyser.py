"""The first paper's decision on any front end: an HMM, two score distributions and a cost ratio for each class."""

from functools import partial

lazy import numpy as np

from fxplugins.methods.bayes import check_decidable, compute_attention
from fxplugins.methods.highlights.scoring import (
    MAX_LOGIT,
    RatioScorer,
    compute_logits,
    count_margin_frames,
    count_window_frames,
    get_scoring_models,
    saturate_logits,
)
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd, Grid, Method, Setup
from fxregistry.contract.results import Change, Curve, Findings
from fxregistry.contract.sound_classes import Pack, SoundClass
from fxregistry.contract.training import Trainer
from fxregistry.errors import PluginError
lazy from fxplugins.methods.highlights.adaptation import adapt_class
lazy from fxplugins.methods.highlights.training import train_class
lazy from fxplugins.methods.highlights.verification import GATE_MARGIN_FRAMES, compute_masked_features, verify_logits
lazy from fxplugins.methods.tracking import EventTracker

# The energy of 16-bit quantisation noise. No class is present where three consecutive frames sum to less.
_SILENCE_ENERGY = 1e-10
# The time to score a second of audio grows with the square of the frame rate.
_MIN_HOP_SECONDS = 0.005


class HighlightsAnalyser:
    """Decides each class independently, on its own front end. The front ends share one sample rate and hop."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._front_ends = {each.front_end: setup.front_ends[each.front_end] for each in setup.classes}
        first_grid = next(iter(self._front_ends.values())).grid
        rate, hop, hop_seconds = first_grid.rate, first_grid.hop, first_grid.step
        self._margin_frames = count_margin_frames(hop_seconds)
        margin = self._margin_frames * hop
        self._verifiers = {i: each.verifier for i, each in enumerate(setup.classes) if each.verifier and not setup.fast}
        self._gate_frames = GATE_MARGIN_FRAMES if self._verifiers else 0
        gate = self._gate_frames * hop
        # The first stage's grids, widened by the frames that the verifiers' gate reads.
        self._first_stage_grids = {
            name: Grid(rate, hop, front_end.grid.before + gate, front_end.grid.after + gate)
            for name, front_end in self._front_ends.items()
        }
        grids = [
            *self._first_stage_grids.values(),
            *(setup.front_ends[v.front_end].grid for v in self._verifiers.values()),
        ]
        self._feature_grid = Grid(rate, hop, max(grid.before for grid in grids), max(grid.after for grid in grids))
        self._energy_grid = Grid(rate, hop, margin, margin)
        self.grid = Grid(rate, hop, self._feature_grid.before + margin, self._feature_grid.after + margin)
        self._projections, models = zip(*(get_scoring_models(each, hop_seconds) for each in setup.classes), strict=True)
        self._scorer = RatioScorer(models, self._margin_frames)
        self._trackers = [EventTracker(each, hop_seconds, setup.min_duration) for each in setup.classes]
        self._curve_chunks: list[Floats] = [np.empty((1 + len(setup.classes), 0), np.float32)]

    def measure(self, samples: Floats) -> Floats:
        """Return a row for each frame: its window's energy, each class's score, and each class's presence logit."""
        projected = [saturate_logits(logits) for logits in self._compute_logits(samples)]
        frames = self.grid.narrowed(samples, self._energy_grid).reshape(-1, self.grid.hop)
        energy = np.vecdot(frames, frames) / self.grid.hop
        centre = slice(self._margin_frames, len(energy) - self._margin_frames)
        is_above_floor = np.convolve(energy, np.ones(3), "same")[centre] > _SILENCE_ENERGY
        presence = [np.where(is_above_floor, values[centre, 0], -MAX_LOGIT) for values in projected]
        window_frames = count_window_frames(self.grid.step)
        window_energy = np.convolve(energy, np.full(window_frames, 1 / window_frames), "valid")
        return np.vstack([window_energy, self._scorer(projected), *presence], dtype=np.float32).T

    def _compute_logits(self, samples: Floats) -> list[Floats]:
        """Return each class's (frames, dimension) logits, with column 0 verified where the class has a verifier."""
        features = {
            name: self._front_ends[name].compute(self._feature_grid.narrowed(samples, grid))
            for name, grid in self._first_stage_grids.items()
        }
        logits = [
            compute_logits(features[sound_class.front_end], projection)
            for sound_class, projection in zip(self._setup.classes, self._projections, strict=True)
        ]
        centre = slice(self._gate_frames, len(logits[0]) - self._gate_frames)
        if self._verifiers:
            verified = verify_logits(
                [logits[index][:, 0] for index in self._verifiers],
                list(self._verifiers.values()),
                partial(compute_masked_features, self._setup.front_ends, self._feature_grid, samples),
            )
            for index, presence in zip(self._verifiers, verified, strict=True):
                logits[index][centre, 0] = presence
        return [values[centre] for values in logits]

    def push(self, rows: Floats) -> list[Change]:
        window_energy = rows[:, 0]
        scores, presence = np.split(rows.T[1:], 2)
        if self._setup.curves:
            posteriors = [
                tracker.likelihood_ratio.compute_posterior(class_scores)
                for tracker, class_scores in zip(self._trackers, scores, strict=True)
            ]
            # The posterior is conditional on a candidate, so it is multiplied by the probability of presence.
            confidence = posteriors / (1 + np.exp(-presence))
            self._curve_chunks.append(np.vstack([window_energy, confidence], dtype=np.float32))
        return [
            change
            for tracker, class_presence, class_scores in zip(self._trackers, presence, scores, strict=True)
            for change in tracker.push(class_presence, class_scores)
        ]

    def finish(self, duration: float) -> Findings:
        events = [event for tracker in self._trackers for event in tracker.finish(duration)]
        curves = []
        if self._setup.curves:
            energy, *confidences = np.concatenate(self._curve_chunks, axis=1)
            for sound_class, confidence in zip(self._setup.classes, confidences, strict=True):
                attention = compute_attention(energy, confidence)
                curves.append(Curve(sound_class.label, "confidence", self.grid.step, confidence))
                curves.append(Curve(sound_class.label, "attention", self.grid.step, attention))
        return Findings(tuple(events), tuple(curves))


def _check_class(pack: Pack, sound_class: SoundClass, front_end: FrontEnd) -> None:
    hop_seconds = front_end.grid.step
    if hop_seconds < _MIN_HOP_SECONDS:
        raise PluginError(
            f"{pack.name} needs a hop of at least {_MIN_HOP_SECONDS} s; {front_end.name} has {hop_seconds:g} s"
        )
    check_decidable(sound_class)
    projection, models = get_scoring_models(sound_class, hop_seconds)
    max_lag = count_margin_frames(hop_seconds)
    if (lag := sound_class.settings.get("lag", 0)) not in range(max_lag + 1):
        raise PluginError(f"settings.lag must be a whole number of frames from 0 to {max_lag}, got {lag!r}")
    expected_shape = (front_end.dimension, models.hmm.dimension)
    if projection.weight.shape != expected_shape or models.background.dimension != models.hmm.dimension:
        raise PluginError(
            f"its projection has shape {projection.weight.shape} and its background {models.background.dimension} "
            f"dimensions; {front_end.name} and its HMM need {expected_shape} and {models.hmm.dimension}"
        )


HIGHLIGHTS = Method(
    "highlights",
    start=HighlightsAnalyser,
    check=_check_class,
    live=True,
    curves=("confidence", "attention"),
    independent_classes=True,
    runs_verifiers=True,
    # The lambdas defer the import of the trainer, and of SciPy with it, until it is called.
    trainer=Trainer(
        lambda request: train_class(request),
        adapt=lambda original, request: adapt_class(original, request),
        any_front_end=True,
    ),
)
