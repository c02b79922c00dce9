"""Building the search graph from a pack and its enabled classes."""

from collections.abc import Sequence

import numpy as np

from fxplugins.methods.sequence.decoding.durations import MAX_TRACKED_FRAMES, compute_end_probabilities
from fxplugins.methods.sequence.decoding.language import (
    NgramCounts,
    estimate_event_bigram,
    estimate_event_mapping,
    estimate_frame_trigram,
)
from fxplugins.methods.sequence.decoding.tokens import Graph
from fxplugins.methods.sequence.settings import PackSettings
from fxregistry.contract.arrays import Floats
from fxregistry.contract.sound_classes import SoundClass

_MIN_PROBABILITY = 1e-12


def _compute_log(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, _MIN_PROBABILITY))


def _build_transitions(classes: Sequence[SoundClass]) -> Floats:
    """Return each class's transition matrix on the diagonal, and exit weight times start probability elsewhere."""
    exits = np.concatenate([each.arrays.get("exits", np.ones(each.hmm.states)) for each in classes])
    transitions = np.outer(exits, np.concatenate([each.hmm.start for each in classes]))
    offset = 0
    for sound_class in classes:
        states = slice(offset, offset + sound_class.hmm.states)
        transitions[states, states] = sound_class.hmm.transitions
        offset = states.stop
    return transitions


def build_graph(classes: Sequence[SoundClass], counts: NgramCounts, settings: PackSettings) -> Graph:
    """Build the terms of eq. 9. A disabled stage adds 0; without the mapping, a frame's event is its label."""
    class_count = len(classes)
    trigram: Floats = np.zeros((class_count,) * 3)
    bigram: Floats = np.zeros((class_count,) * 2)
    mapping = np.broadcast_to(np.where(np.eye(class_count), 0, -np.inf), (class_count,) * 4)
    log_continue = log_end = np.zeros((class_count, 2))
    max_duration_index = np.ones(class_count, int)
    if settings.is_enabled("trigram"):
        trigram = _compute_log(estimate_frame_trigram(counts))
    if settings.is_enabled("mapping"):
        mapping = _compute_log(estimate_event_mapping(counts, max_entropy=settings.is_enabled("max_entropy")))
    if settings.is_enabled("bigram"):
        bigram = settings.event_factor * _compute_log(estimate_event_bigram(counts))
    if settings.is_enabled("durations"):
        hazards = [compute_end_probabilities(sound_class) for sound_class in classes]
        max_duration_index = np.array([len(row) - 1 for row in hazards])
        table = np.array([np.pad(row, (0, MAX_TRACKED_FRAMES - len(row)), "edge") for row in hazards])
        log_continue, log_end = settings.event_factor * np.log(1 - table), settings.event_factor * np.log(table)
    return Graph(
        state_to_class=np.repeat(np.arange(class_count), [sound_class.hmm.states for sound_class in classes]),
        log_transitions=_compute_log(_build_transitions(classes)) / settings.grammar_factor,
        trigram=trigram,
        mapping=mapping,
        bigram=bigram,
        log_continue=log_continue,
        log_end=log_end,
        max_duration_index=max_duration_index,
    )
