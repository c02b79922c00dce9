"""The objective by which a pack's factors and limits are tuned."""

import numpy as np

from fxplugins.methods.sequence.training.tracks import IGNORED_CLASS
from fxregistry.contract.arrays import Floats, Ints


def count_pairs(rows: Ints, reference_classes: Ints, shape: tuple[int, int]) -> Ints:
    """Count the frames of each (row, reference class) pair, except ignored frames."""
    is_scored = reference_classes != IGNORED_CLASS
    counts = np.zeros(shape, np.int64)
    np.add.at(counts, (rows[is_scored], reference_classes[is_scored]), 1)
    return counts


def compute_frame_error(confusion: Ints) -> float:
    return float(1 - confusion.trace() / max(confusion.sum(), 1))


def compute_f1_scores(confusion: Ints) -> Floats:
    """Return each class's F1, from (decoded, reference) frame counts."""
    return np.asarray(2 * confusion.diagonal() / np.maximum(confusion.sum(axis=0) + confusion.sum(axis=1), 1))


def compute_loss(confusion: Ints) -> float:
    """Return the frame error plus 1 minus the mean F1, from (decoded, reference) frame counts.

    The frame error alone would hardly change if a class of short events were never detected.
    """
    present_class_count = max(int(np.count_nonzero(confusion.sum(axis=0))), 1)
    return compute_frame_error(confusion) + 1 - float(compute_f1_scores(confusion).sum() / present_class_count)
