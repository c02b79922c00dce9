import numpy as np
import pytest

from fxplugins import Limits
from fxplugins.methods.sequence.decoding.durations import compute_end_probabilities
from fxplugins.methods.sequence.decoding.language import (
    UNKNOWN_CLASS,
    NgramCounts,
    estimate_event_bigram,
    estimate_event_mapping,
    estimate_frame_trigram,
)


@pytest.mark.parametrize("pack_indices", [[0, 1], [1, UNKNOWN_CLASS, 0], [1], [UNKNOWN_CLASS] * 2])
def test_language_models_are_distributions_without_zeros(pack_indices):
    arrays = {
        "bigram_counts": np.array([[0, 1, 9000], [1, 0, 9000]]),
        "trigram_counts": np.array([[0, 0, 0, 90000], [0, 0, 1, 10], [1, 1, 1, 500]]),
        "mapping_counts": np.array([[0, 0, 0, 0, 90000], [1, 1, 1, 1, 500]]),
        "max_entropy_labels": np.ones((3, 2, 2)),
        "max_entropy_pairs": np.ones((2, 2, 2, 2)),
    }
    counts = NgramCounts(arrays, np.array(pack_indices))
    mapping = estimate_event_mapping(counts, max_entropy=True)
    for model in (estimate_event_bigram(counts), estimate_frame_trigram(counts), mapping):
        assert model.sum(axis=-1) == pytest.approx(1, abs=1e-5)
        assert model.min() > 0
        assert (model[..., counts.pack_indices == UNKNOWN_CLASS] > 1e-3).all()


def test_counts_follow_their_class_when_classes_are_reordered():
    counts = NgramCounts({"trigram_counts": np.array([[0, 0, 1, 1000]])}, np.array([1, 0]))
    assert estimate_frame_trigram(counts)[1, 1, 0] > 0.99


def test_the_most_probable_duration_is_the_median(create_class):
    hazards = compute_end_probabilities(
        create_class(Limits(min_duration=0.05), median_duration=0.1, duration_spread=0.15)
    )
    probabilities = hazards * np.cumprod(np.append(1, 1 - hazards[:-1]))
    assert probabilities.argmax() + 1 == 10
    assert probabilities[:4].sum() < 1e-3
