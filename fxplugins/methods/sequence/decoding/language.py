"""The three language models (eq. 6 to 8), estimated from stored counts. A class without counts backs off."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fxregistry.contract.arrays import Floats, Ints

UNKNOWN_CLASS = -1
# The back-off models: a frame repeats the previous frame's label, and an event's frames have its label.
_SELF_TRANSITION_WEIGHT = 0.95
_IDENTITY_MAPPING_WEIGHT = 0.99
_MAX_ENTROPY_WEIGHT = 0.5
_MIN_LOGIT = -30


@dataclass(frozen=True)
class NgramCounts:
    """A pack's counts, indexed by the enabled classes. `pack_indices[i]` is class i's in the pack, or UNKNOWN_CLASS."""

    arrays: Mapping[str, Any]
    pack_indices: Ints

    def expand_table(self, name: str, order: int) -> Floats:
        """Expand the array `name`, whose rows are (class, ..., count), to a dense table with `order` axes."""
        table = np.zeros((len(self.pack_indices),) * order, np.float32)
        rows = self.arrays.get(name, np.zeros((0, order + 1))).astype(np.intp)
        is_known = self.pack_indices != UNKNOWN_CLASS
        class_indices = np.full(max(rows[:, :-1].max(initial=0), self.pack_indices.max()) + 1, UNKNOWN_CLASS)
        class_indices[self.pack_indices[is_known]] = np.flatnonzero(is_known)
        ngrams = class_indices[rows[:, :-1]]
        is_enabled = (ngrams != UNKNOWN_CLASS).all(axis=1)
        table[tuple(ngrams[is_enabled].T)] = rows[is_enabled, -1]
        return table


def _interpolate(counts: Floats, lower_order: Floats) -> Floats:
    """Apply Witten-Bell interpolation along the last axis."""
    type_counts = np.maximum(np.count_nonzero(counts, axis=-1, keepdims=True), 1).astype(np.float32)
    model: Floats = (counts + type_counts * lower_order) / (counts.sum(axis=-1, keepdims=True) + type_counts)
    return model


def _build_smoothed_identity(class_count: int, identity_weight: float) -> Floats:
    return np.asarray(identity_weight * np.eye(class_count) + (1 - identity_weight) / class_count, np.float32)


def _reserve_unknown_mass(model: Floats, counts: NgramCounts, back_off: Floats) -> Floats:
    """Give each class without counts its `back_off` probability, and rescale the other classes."""
    is_unknown = counts.pack_indices == UNKNOWN_CLASS
    if is_unknown.all() or not is_unknown.any():
        return model
    unknown, known = back_off * is_unknown, model * ~is_unknown
    rescaled: Floats = unknown + known * (1 - unknown.sum(axis=-1, keepdims=True)) / known.sum(axis=-1, keepdims=True)
    return rescaled


def estimate_frame_trigram(counts: NgramCounts) -> Floats:
    """Return P(c | a, b) as [a, b, c] (eq. 8)."""
    table = counts.expand_table("trigram_counts", 3)
    back_off = _build_smoothed_identity(len(table), _SELF_TRANSITION_WEIGHT)
    return _reserve_unknown_mass(_interpolate(table, _interpolate(table.sum(axis=0), back_off)), counts, back_off)


def estimate_event_mapping(counts: NgramCounts, *, max_entropy: bool) -> Floats:
    """Return P(event e | frame labels a, b, c) as [a, b, c, e] (eq. 7)."""
    table = counts.expand_table("mapping_counts", 4)
    back_off = _build_smoothed_identity(len(table), _IDENTITY_MAPPING_WEIGHT)
    model = _interpolate(table, _interpolate(table.sum(axis=0), _interpolate(table.sum(axis=(0, 1)), back_off)))
    known = np.flatnonzero(counts.pack_indices != UNKNOWN_CLASS)
    if max_entropy and "max_entropy_labels" in counts.arrays and len(known):
        cells = np.ix_(known, known, known, known)
        smoothed = _evaluate_max_entropy(counts.arrays, counts.pack_indices[known])
        model[cells] += _MAX_ENTROPY_WEIGHT * (smoothed - model[cells])
        model /= model.sum(axis=-1, keepdims=True)
    return _reserve_unknown_mass(model, counts, back_off)


def _evaluate_max_entropy(arrays: Mapping[str, Any], indices: Ints) -> Floats:
    """Return the softmax of the weights of the three frame labels and of their two adjacent pairs."""
    a, b, c = (weights[np.ix_(*[indices] * 2)] for weights in arrays["max_entropy_labels"].astype(np.float32))
    ab, bc = (weights[np.ix_(*[indices] * 3)] for weights in arrays["max_entropy_pairs"].astype(np.float32))
    logits = (a[:, None] + b + ab)[:, :, None] + c + bc
    odds = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), _MIN_LOGIT))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def estimate_event_bigram(counts: NgramCounts) -> Floats:
    """Return P(next event | event) as [event, next] (eq. 6). The diagonal is unused."""
    table = counts.expand_table("bigram_counts", 2)
    uniform = np.full(table.shape, 1 / len(table), np.float32)
    return _reserve_unknown_mass(_interpolate(table, _interpolate(table.sum(axis=0), uniform)), counts, uniform)
