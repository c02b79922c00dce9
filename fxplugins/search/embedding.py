"""Embeddings of short blocks of audio, in a space where the cosine measures similarity."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from fxplugins.media.audio.chunking import iter_chunks
from fxplugins.training.cache import get_front_end_cache_directory, write_cache_file
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd, Grid
lazy from fxplugins.training.negative_features import compute_negative_segments

_BLOCK_SECONDS = 0.48
_MAX_DIMENSION = 256
_COVARIANCE_SHRINKAGE = 1.0
# A category's weight in the within-category covariance is its excerpt count, up to this.
_MAX_CATEGORY_WEIGHT = 40
_MIN_CATEGORY_SIZE = 4
# A block's weight is its energy to this power, and 0 below _SILENCE_ENERGY, so pauses count for little.
WEIGHT_EXPONENT = 0.4
_SILENCE_ENERGY = 1e-9
_MIN_NORM = 1e-12


@dataclass(frozen=True)
class Whitening:
    """Maps features to `(features - centre) @ matrix`, which shrinks the directions that vary within one sound."""

    centre: Floats
    matrix: Floats

    @classmethod
    def load(cls, front_end: FrontEnd) -> Self:
        """Read the front end's whitening from the cache, or else fit it to the bundled negatives and cache it."""
        path = get_front_end_cache_directory(front_end) / "whitening.npz"
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as arrays:
            return cls(arrays["centre"], arrays["matrix"])
        whitening = cls.fit(front_end)
        np.savez(buffer := io.BytesIO(), centre=whitening.centre, matrix=whitening.matrix)
        write_cache_file(path, buffer.getvalue())
        return whitening

    @classmethod
    def fit(cls, front_end: FrontEnd) -> Self:
        block_frames = count_block_frames(front_end.grid)
        means_by_category = defaultdict(list)
        for segment in compute_negative_segments(front_end):
            # The first and last frames of an excerpt also respond to its neighbours, so only the central blocks count.
            block_count = max(len(segment.features) // block_frames, 1)
            start = max(len(segment.features) - block_count * block_frames, 0) // 2
            blocks = np.split(segment.features[start:][: block_count * block_frames], block_count)
            means_by_category[segment.name].append(np.max(blocks, axis=1).mean(axis=0, dtype=np.float64))
        groups = list(map(np.array, means_by_category.values()))
        covariance = np.zeros((front_end.dimension, front_end.dimension))
        for group in (group for group in groups if len(group) >= _MIN_CATEGORY_SIZE):
            covariance += np.cov(group.T) * min(len(group), _MAX_CATEGORY_WEIGHT)
        eigenvalues, eigenvectors = np.linalg.eigh(covariance / (covariance.diagonal().mean() + _MIN_NORM))
        matrix = eigenvectors / np.sqrt(eigenvalues + _COVARIANCE_SHRINKAGE)
        means = np.concatenate(groups)
        if front_end.dimension > _MAX_DIMENSION:
            matrix = matrix @ np.linalg.eigh(np.cov((means @ matrix).T))[1][:, -_MAX_DIMENSION:]
        return cls(means.mean(axis=0).astype(np.float32), matrix.astype(np.float32))

    def embed(self, features: Floats) -> Floats:
        """Return a unit vector for each row of `features`."""
        return normalise_rows((features - self.centre) @ self.matrix)


def normalise_rows(vectors: Floats) -> Floats:
    unit_vectors: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + _MIN_NORM)
    return unit_vectors


def count_block_frames(grid: Grid) -> int:
    """Return the number of frames that are pooled into one embedding."""
    return max(round(_BLOCK_SECONDS / grid.step), 1)


def iter_frame_rows(samples: Iterable[Floats], front_end: FrontEnd) -> Iterator[Floats]:
    """Return chunks of rows for consecutive mono `samples`: each frame's energy, and then its features."""
    grid = front_end.grid

    def compute_rows(chunk: Floats) -> Floats:
        frames = grid.narrowed(chunk, Grid(grid.rate, grid.hop)).reshape(-1, grid.hop)
        return np.column_stack([np.vecdot(frames, frames) / grid.hop, front_end.compute(chunk)])

    return map(compute_rows, iter_chunks(samples, grid))


def iter_block_embeddings(
    frame_rows: Iterable[Floats], block_frames: int, whitening: Whitening
) -> Iterator[tuple[Floats, Floats]]:
    """Yield chunks of (blocks, dimension) unit vectors and their weights. The last block may have fewer frames."""

    def embed_blocks(blocks: Floats) -> tuple[Floats, Floats]:
        energy = blocks[..., 0].mean(axis=1)
        return whitening.embed(blocks[..., 1:].max(axis=1)), np.where(
            energy > _SILENCE_ENERGY, energy**WEIGHT_EXPONENT, 0
        )

    remainder: Floats = np.empty((0, 1 + len(whitening.centre)), np.float32)
    for chunk in frame_rows:
        rows = np.concatenate([remainder, chunk])
        whole_rows, remainder = np.split(rows, [len(rows) - len(rows) % block_frames])
        yield embed_blocks(whole_rows.reshape(-1, block_frames, rows.shape[1]))
    if len(remainder):
        yield embed_blocks(remainder[None])
