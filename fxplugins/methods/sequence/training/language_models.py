"""Counting the language models on the class models' own output (section 3)."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from fxplugins.methods.sequence.decoding.decoder import Decoder
from fxplugins.methods.sequence.decoding.segments import Segments
from fxplugins.methods.sequence.settings import STAGES, update_settings
from fxplugins.methods.sequence.training.tracks import IGNORED_CLASS, Track
from fxregistry.contract.arrays import Arrays, Ints
from fxregistry.contract.sound_classes import Pack, SoundClass

REESTIMATION_COUNT = 5
# The mapping's counts are divided by this power of each event's prior. Chosen on held-out composed matches.
_PRIOR_EXPONENT = 0.5


def decode_track(decoder: Decoder, track: Track) -> Ints:
    """Return the decoded class of each frame."""
    segments, _ = decoder.decode(map(decoder.score_frames, track.iter_blocks()))
    return segments.to_frame_classes().astype(np.int8)


def _list_ngrams(classes: Ints, order: int) -> Ints:
    """Return one row for each element, ending with it. The first element is repeated as its own history."""
    return sliding_window_view(np.pad(classes, (order - 1, 0), "edge"), order)


def _count_ngrams(ngram_lists: Iterable[Ints], order: int, class_count: int) -> Ints:
    """Return rows of (class, ..., count), without the n-grams that contain an ignored frame."""
    table = np.zeros((class_count,) * order, np.int32)
    for ngrams in ngram_lists:
        np.add.at(table, tuple(ngrams[(ngrams != IGNORED_CLASS).all(axis=1)].T), 1)
    return np.column_stack([np.argwhere(table), table[table > 0]]).astype(np.int32)


def _flatten_event_prior(mapping_counts: Ints) -> Ints:
    """Reweight the counts towards equal event priors, keeping their total.

    Eq. 6 applies the mapping, and so the prior, in every frame. With raw counts a rare class is never decoded.
    """
    events, counts = mapping_counts[:, -2], mapping_counts[:, -1]
    weighted = counts / np.bincount(events, counts)[events] ** _PRIOR_EXPONENT
    return np.column_stack([mapping_counts[:, :-1], np.ceil(weighted * counts.sum() / weighted.sum())]).astype(np.int32)


def _fit_max_entropy(mapping_counts: Ints, class_count: int) -> Arrays:
    """Fit a multinomial logistic regression of the event on indicators of the frame labels and of their pairs."""
    a, b, c, events, counts = mapping_counts.T
    observed_events = np.unique(events)
    if len(observed_events) < 2:
        return {}
    encoder = OneHotEncoder(categories=[np.arange(size) for size in (*[class_count] * 3, *[class_count**2] * 2)])
    indicators = encoder.fit_transform(np.column_stack([a, b, c, a * class_count + b, b * class_count + c]))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(fit_intercept=False, max_iter=200).fit(indicators, events, counts)
    weights = np.zeros((indicators.shape[1], class_count), np.float32)
    # With two events, scikit-learn has one row of weights, for the second.
    weights[:, observed_events[-len(model.coef_) :]] = model.coef_.T
    return {
        "max_entropy_labels": weights[: 3 * class_count].reshape(3, class_count, class_count),
        "max_entropy_pairs": weights[3 * class_count :].reshape(2, class_count, class_count, class_count),
    }


def fit_language_models(
    pack: Pack, classes: Sequence[SoundClass], tracks: Sequence[Track], reestimation_count: int = REESTIMATION_COUNT
) -> Pack:
    """Return `pack` with its counts. The trigram is counted on each frame's best class, then on its own decoding."""
    arrays = dict(pack.arrays)
    for disabled_stages in (STAGES, *[STAGES[1:]] * reestimation_count):
        decoder = Decoder(update_settings(replace(pack, arrays=arrays), off=disabled_stages), classes)
        class_count = len(decoder.classes)
        decoded = [decode_track(decoder, track) for track in tracks]
        arrays["trigram_counts"] = _count_ngrams((_list_ngrams(labels, 3) for labels in decoded), 3, class_count)
    mappings = (
        np.column_stack([_list_ngrams(labels, 3), track.frame_classes])
        for labels, track in zip(decoded, tracks, strict=True)
    )
    arrays["mapping_counts"] = _flatten_event_prior(_count_ngrams(mappings, 4, class_count))
    bigrams = (_list_ngrams(Segments.from_frame_classes(track.frame_classes).classes, 2)[1:] for track in tracks)
    arrays["bigram_counts"] = _count_ngrams(bigrams, 2, class_count)
    return replace(pack, arrays=arrays | _fit_max_entropy(arrays["mapping_counts"], class_count))
