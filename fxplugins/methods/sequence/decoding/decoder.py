"""Decoding a track's normalised frames into events."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fxplugins.methods.hmm_scoring import Emissions
from fxplugins.methods.sequence.background import decode_background
from fxplugins.methods.sequence.decoding.graph import build_graph
from fxplugins.methods.sequence.decoding.language import UNKNOWN_CLASS, NgramCounts
from fxplugins.methods.sequence.decoding.limits import EventStatistics, apply_limits, measure_events
from fxplugins.methods.sequence.decoding.search import ViterbiSearch
from fxplugins.methods.sequence.decoding.segments import Segments
from fxplugins.methods.sequence.features import BLOCK_FRAMES, FEATURE_COLUMNS, PITCH_COLUMN, POWER_COLUMN, SILENCE_POWER
from fxplugins.methods.sequence.settings import MAX_CLASSES, PackSettings, parse_settings
from fxplugins.methods.spool import Spool
from fxregistry.contract.arrays import Floats
from fxregistry.contract.sound_classes import Pack, SoundClass
from fxregistry.errors import UsageError

# The floor of an emission, relative to the frame's best state. It bounds the effect of an outlier frame.
_MIN_EMISSION = -200


@dataclass(frozen=True)
class FrameScores:
    """A block's (frames, states) `emissions`, their (frames, classes) maximum by class, and each frame's pitch."""

    emissions: Floats
    class_scores: Floats
    pitch: Floats


class Decoder:
    """A pack's search graph and limits. `classes` are the given classes, then the pack's background if it has one."""

    def __init__(self, pack: Pack, classes: Sequence[SoundClass]) -> None:
        if len(classes) > MAX_CLASSES:
            raise UsageError(f"{pack.name} has {len(classes)} classes enabled, and the limit is {MAX_CLASSES}")
        self.settings = settings = parse_settings(pack.settings, PackSettings)
        self.classes = list(classes)
        labels = [sound_class.label for sound_class in classes]
        pack_indices = [settings.labels.index(label) if label in settings.labels else UNKNOWN_CLASS for label in labels]
        if background := decode_background(pack):
            self.classes.append(background)
            labels.append("")
            pack_indices.append(len(settings.labels))
        self._graph = build_graph(self.classes, NgramCounts(pack.arrays, np.array(pack_indices)), settings)
        self._emissions = [Emissions(sound_class.hmm) for sound_class in self.classes]
        self._silence_emissions = None
        if settings.quiet in labels:
            is_quiet = self._graph.state_to_class == labels.index(settings.quiet)
            self._silence_emissions = np.where(is_quiet, 0, _MIN_EMISSION)[:, None]

    def score_frames(self, frames: Floats) -> FrameScores:
        """Score normalised frames by eq. 5, relative to each frame's best state."""
        features = np.ascontiguousarray(frames[:, FEATURE_COLUMNS])
        emissions = np.concatenate(
            [
                compute_densities(features) / self.settings.grammar_factor - math.log(sound_class.cost_ratio)
                for sound_class, compute_densities in zip(self.classes, self._emissions, strict=True)
            ]
        )
        emissions = np.fmax(emissions - emissions.max(axis=0), _MIN_EMISSION)
        if self._silence_emissions is not None:
            emissions[:, frames[:, POWER_COLUMN] <= SILENCE_POWER] = self._silence_emissions
        state_to_class = self._graph.state_to_class
        class_scores = np.array([emissions[state_to_class == index].max(axis=0) for index in range(len(self.classes))])
        return FrameScores(emissions.T, class_scores.T, frames[:, PITCH_COLUMN].copy())

    def search_events(self, blocks: Iterable[FrameScores]) -> tuple[EventStatistics, Spool]:
        """Return the best path's events before any limit applies, and the class scores of one or more frames."""
        search = ViterbiSearch(self._graph, self.settings.beam)
        class_scores = Spool(len(self.classes))
        pitches = []
        for block in blocks:
            search.push(block.emissions)
            class_scores.append(block.class_scores)
            pitches.append(block.pitch)
        segments = search.trace_back()
        score_sums = segments.sum_by_event(class_scores.iter_blocks(BLOCK_FRAMES))
        return measure_events(segments, score_sums, np.concatenate(pitches), self._graph.bigram), class_scores

    def decode(self, blocks: Iterable[FrameScores]) -> tuple[Segments, Spool]:
        """Return the events after the limits apply, and the class scores of one or more frames."""
        events, class_scores = self.search_events(blocks)
        classes = apply_limits(events, self.classes, self.settings)
        return Segments.from_boundaries(classes, events.segments.boundaries), class_scores
