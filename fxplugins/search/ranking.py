"""Ranking windows of indexed blocks by their similarity to a query.

A first pass over every block keeps the best windows by their mean cosine. Those are then ranked by the cosine of their
pooled embedding, after the query and each window have been averaged with their nearest neighbours.
"""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fxplugins.search.embedding import normalise_rows
from fxplugins.search.index import RecordingIndex
from fxregistry.contract.arrays import Floats, Ints

_MIN_CANDIDATE_COUNT = 500
_CANDIDATES_PER_MATCH = 2
# Codes are converted to floats in chunks that fit in the processor's cache.
_CHUNK_BLOCKS = 512
_NEIGHBOUR_COUNT = 8
_EXPANSION_ROUNDS = 2
# A neighbour needs this fraction of the second nearest's similarity. The nearest may be the example itself.
_MIN_NEIGHBOUR_FRACTION = 0.7
# A window is averaged with this many others, from among the best _MIN_CANDIDATE_COUNT.
_SMOOTHING_NEIGHBOUR_COUNT = 4
# A match omits the blocks at its ends that contribute less than this fraction of its best block's weighted cosine.
_MIN_EDGE_FRACTION = 0.25
_MIN_WEIGHT = 1e-12


@dataclass(frozen=True, order=True)
class Window:
    """Consecutive blocks of `source` from the index `start`, with `weighted_vectors` of shape (blocks, dimension)."""

    mean_cosine: float
    source: str
    start: int
    weighted_vectors: Floats = field(compare=False)


@dataclass(frozen=True)
class RankedBlocks:
    """The half-open range of blocks of one match."""

    source: str
    start: int
    stop: int
    score: float


def _smooth_embeddings(embeddings: Floats, query: Floats) -> Floats:
    """Add to each unit vector its nearest neighbours, weighted by their squared cosine, and normalise it.

    A window that resembles the query by accident moves away from it, towards the other windows of its own sound.
    """
    best = np.argsort(-embeddings @ query, kind="stable")[:_MIN_CANDIDATE_COUNT]
    cosines = (embeddings @ embeddings[best].T).clip(0)
    cosines[best, np.arange(len(best))] = 0
    min_cosines = np.sort(cosines, axis=1)[:, -_SMOOTHING_NEIGHBOUR_COUNT:][:, :1]
    return normalise_rows(embeddings + (cosines**2 * (cosines >= min_cosines)) @ embeddings[best])


class Ranking:
    """Collects the windows of `window_blocks` that are most similar to the unit vector `query`, in bounded memory."""

    def __init__(self, query: Floats, window_blocks: int, match_count: int) -> None:
        self._query = query.astype(np.float32)
        self._window_blocks = window_blocks
        self._match_count = match_count
        self._max_candidates = max(_MIN_CANDIDATE_COUNT, _CANDIDATES_PER_MATCH * match_count)
        self._heap: list[Window] = []

    def add_recording(self, source: str, index: RecordingIndex, excluded: range = range(0)) -> None:
        """Consider the windows of one recording, except those that overlap the blocks in `excluded`."""
        if not len(index.codes):
            return
        length = min(self._window_blocks, len(index.codes))
        chunks = (index.codes[start : start + _CHUNK_BLOCKS] for start in range(0, len(index.codes), _CHUNK_BLOCKS))
        cosines = np.concatenate([chunk.astype(np.float32) @ self._query for chunk in chunks]) * index.scales
        total_weights = np.convolve(index.weights, np.ones(length), "valid")
        means = np.convolve(cosines * index.weights, np.ones(length), "valid") / (total_weights + _MIN_WEIGHT)
        means[total_weights == 0] = -np.inf
        if excluded:
            means[max(excluded.start - length + 1, 0) : excluded.stop] = -np.inf
        for start in self._find_peaks(means, length):
            blocks = slice(start, start + length)
            vectors = index.codes[blocks] * (index.scales[blocks] * index.weights[blocks])[:, None]
            heapq.heappush(self._heap, Window(float(means[start]), source, int(start), vectors))
            if len(self._heap) > self._max_candidates:
                heapq.heappop(self._heap)

    def rank_matches(self) -> list[RankedBlocks]:
        """Return the best matches, which do not overlap, best first."""
        if not self._heap:
            return []
        windows = sorted(self._heap, key=lambda window: (window.source, window.start))
        embeddings = normalise_rows(np.array([window.weighted_vectors.sum(axis=0) for window in windows]))
        query = self._expand_query(embeddings)
        # Where nothing resembles the example, expansion moves the query onto unrelated windows. Their scores stay low.
        scores = _smooth_embeddings(embeddings, query) @ query * max(float(query @ self._query), _MIN_WEIGHT)
        matches: list[RankedBlocks] = []
        used_blocks: defaultdict[str, set[int]] = defaultdict(set)
        for position in np.argsort(-scores, kind="stable"):
            window = windows[position]
            contributions = window.weighted_vectors @ query
            threshold = min(_MIN_EDGE_FRACTION * contributions.max(), contributions.max())
            first, last = (window.start + np.flatnonzero(contributions >= threshold)[[0, -1]]).tolist()
            if used_blocks[window.source].isdisjoint(blocks := range(first, last + 1)):
                used_blocks[window.source].update(blocks)
                matches.append(RankedBlocks(window.source, first, last + 1, float(scores[position].clip(0, 1))))
                if len(matches) == self._match_count:
                    break
        return matches

    def _find_peaks(self, means: Floats, length: int) -> Ints:
        """Return the indices of the best local maxima that may enter the heap."""
        min_mean = self._heap[0].mean_cosine if len(self._heap) == self._max_candidates else np.finfo(float).min
        indices = np.flatnonzero(means >= min_mean)
        if len(indices):
            radius = length // 2
            neighbourhoods = sliding_window_view(np.pad(means, radius, constant_values=-np.inf), 2 * radius + 1)
            # Of equal neighbours, argmax selects the first.
            indices = indices[neighbourhoods[indices].argmax(axis=1) == radius]
        return indices[np.argsort(-means[indices], kind="stable")[: self._max_candidates]]

    def _expand_query(self, embeddings: Floats) -> Floats:
        """Average the query with its nearest neighbours, which cancels what is peculiar to the one example."""
        query = self._query
        for _ in range(_EXPANSION_ROUNDS):
            scores = embeddings @ query
            nearest = np.argsort(-scores, kind="stable")[:_NEIGHBOUR_COUNT]
            weights = scores[nearest].clip(0)
            weights[weights < _MIN_NEIGHBOUR_FRACTION * weights[:2].min()] = 0
            query = normalise_rows(self._query + weights @ embeddings[nearest])
        return query
