"""One run of a sequence pack over one recording."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from fxplugins.methods.bayes import compute_attention
from fxplugins.methods.sequence.decoding.decoder import Decoder, FrameScores
from fxplugins.methods.sequence.decoding.segments import Segments
from fxplugins.methods.sequence.features import (
    BLOCK_FRAMES,
    POWER_COLUMN,
    TrackMean,
    add_power_and_pitch,
    subtract_mean,
)
from fxplugins.methods.sequence.rallies import RALLY_LAYER, find_rallies
from fxplugins.methods.spool import Spool
from fxplugins.parallel import run_in_order
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import Setup
from fxregistry.contract.results import Change, Curve, Event, Findings

# A divisor of BLOCK_FRAMES.
_FRAMES_PER_CURVE_VALUE = 5
# Lower log posteriors would be denormal floats, which are slow.
_MIN_LOG_POSTERIOR = -50


def _iter_posteriors(class_scores: Spool) -> Iterator[Floats]:
    for block in class_scores.iter_blocks(BLOCK_FRAMES):
        likelihoods = np.exp(np.maximum(block, _MIN_LOG_POSTERIOR))
        yield likelihoods / (likelihoods @ np.ones((block.shape[1], 1), np.float32))


def _downsample(blocks: Iterable[Floats], column_count: int) -> Floats:
    """Average (frames, columns) `blocks` over each curve value's frames."""
    means = [np.empty((0, column_count), np.float32)]
    for block in blocks:
        padded = np.pad(block, ((0, -len(block) % _FRAMES_PER_CURVE_VALUE), (0, 0)), "edge")
        means.append(padded.reshape(-1, _FRAMES_PER_CURVE_VALUE, column_count).mean(axis=1))
    return np.concatenate(means)


class SequenceAnalyser:
    """Spools the frames to disk until the track's mean is known, then decodes them."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._decoder = Decoder(setup.pack, setup.classes)
        front_end = add_power_and_pitch(setup.front_ends[setup.pack.front_end])
        self.grid = front_end.grid
        self.measure = front_end.compute
        self._frames = Spool(front_end.dimension)
        self._powers = Spool(1)
        self._mean = TrackMean(self._decoder.settings.normalised)

    def push(self, frames: Floats) -> list[Change]:
        self._frames.append(frames)
        self._powers.append(frames[:, POWER_COLUMN])
        self._mean.update(frames)
        return []

    def finish(self, duration: float) -> Findings:
        settings = self._decoder.settings
        class_scores = Spool(len(self._decoder.classes))
        events: list[Event] = []
        powers: list[float] = []
        if len(self._frames):
            jobs = (partial(self._score_block, block) for block in self._frames.iter_blocks(BLOCK_FRAMES))
            worker_count = self._setup.workers if len(self._frames) > BLOCK_FRAMES else 1
            segments, class_scores = self._decoder.decode(run_in_order(jobs, worker_count))
            events, powers = self._create_events(segments, class_scores, duration)
        layers = {RALLY_LAYER: find_rallies(events, powers, settings)} if settings.strokes else {}
        curves = self._compute_curves(class_scores) if self._setup.curves else ()
        return Findings(tuple(events), curves, layers)

    def _score_block(self, frames: Floats) -> FrameScores:
        return self._decoder.score_frames(subtract_mean(frames, self._mean.value))

    def _create_events(
        self, segments: Segments, class_scores: Spool, duration: float
    ) -> tuple[list[Event], list[float]]:
        """Return the events of every class except the background, and each event's mean power."""
        classes = self._setup.classes
        frame_counts = segments.frame_counts
        posterior_sums = segments.sum_by_event(_iter_posteriors(class_scores))
        confidences = (posterior_sums[np.arange(len(frame_counts)), segments.classes] / frame_counts).clip(0, 1)
        powers = np.maximum(segments.sum_by_event(self._powers.iter_blocks(BLOCK_FRAMES))[:, 0], 0) / frame_counts
        times = np.minimum(segments.boundaries * self.grid.hop / self.grid.rate, duration)
        is_reported = (segments.classes < len(classes)) & (np.diff(times) > 0)
        columns = (values[is_reported].tolist() for values in (times[:-1], times[1:], segments.classes, confidences))
        events = [
            Event(start, end, classes[class_index].label, confidence)
            for start, end, class_index, confidence in zip(*columns, strict=True)
        ]
        return events, powers[is_reported].tolist()

    def _compute_curves(self, class_scores: Spool) -> tuple[Curve, ...]:
        posteriors = _downsample(_iter_posteriors(class_scores), len(self._decoder.classes))
        energy = _downsample(self._powers.iter_blocks(BLOCK_FRAMES), 1)[:, 0]
        step = _FRAMES_PER_CURVE_VALUE * self.grid.step
        labels = [sound_class.label for sound_class in self._setup.classes]
        curves = [Curve(label, "confidence", step, posteriors[:, index]) for index, label in enumerate(labels)]
        return (
            *curves,
            *(Curve(each.label, "attention", step, compute_attention(energy, each.values)) for each in curves),
        )
