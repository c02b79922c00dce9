"""The bundled negatives as the features of one front end."""

import io
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from fxplugins.frontends import mel
from fxplugins.frontends.mel_cnn import MEL_FRAMES_AFTER, MEL_FRAMES_BEFORE, MelCnn
from fxplugins.media.audio.loading import compute_block_features
from fxplugins.training.cache import get_front_end_cache_directory, write_cache_file
from fxplugins.training.negatives import EXCERPT_SECONDS, BundledNegatives, load_negatives
from fxplugins.training.segments import Segment
from fxregistry.contract.arrays import Floats, Ints
from fxregistry.contract.components import FrontEnd
from fxregistry.contract.training import FOLD_COUNT
lazy from fxplugins.training.resynthesis import synthesise_audio

_EXCERPTS_PER_CHUNK = 64
_SYNTHESIS_ITERATIONS = 5
# The mean mel power of ordinary audio, and the ranges of levels relative to it.
_REFERENCE_DB = -5
_GAIN_RANGE_DB = (-12, 12)
_FLOOR_RANGE_DB = (-60, -25)
_OVERLAY_RANGE_DB = (-22, -5)
_OVERLAY_PROBABILITY = 0.3


def compute_negative_segments(front_end: FrontEnd) -> list[Segment]:
    """Return a segment for each bundled excerpt, named after its category."""
    negatives = load_negatives()
    order = np.random.default_rng(0).permutation(len(negatives.codes))
    features = _compute_features(negatives, order, front_end)
    frames_per_excerpt = EXCERPT_SECONDS / front_end.grid.step
    segments = []
    for position, index in enumerate(order):
        start = min(round(position * frames_per_excerpt), len(features) - 1)
        stop = max(round((position + 1) * frames_per_excerpt), start + 1)
        fold = int(negatives.groups[index]) % FOLD_COUNT
        segments.append(Segment.from_negative_features(negatives.categories[index], features[start:stop], fold))
    return segments


def _compute_features(negatives: BundledNegatives, order: Ints, front_end: FrontEnd) -> Floats:
    chunks = _iter_mixed_powers(negatives, order)
    network = front_end.compute
    if isinstance(network, MelCnn) and np.array_equal(network.arrays["filters"], negatives.filters):
        # This network reads the stored spectra themselves, which is exact and needs no synthesis.
        context = ((mel.LEVEL_FRAMES + MEL_FRAMES_BEFORE, MEL_FRAMES_AFTER + 1), (0, 0))
        matrices = (network.from_powers(np.pad(powers, context, "wrap")) for powers in chunks)
        return np.concatenate([matrix.astype(np.float16, order="C") for matrix in matrices])
    cache_path = get_front_end_cache_directory(front_end) / "negatives.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(cache_path))
    rate = front_end.grid.rate
    blocks = (synthesise_audio(powers, negatives.filters, rate, _SYNTHESIS_ITERATIONS) for powers in chunks)
    features = compute_block_features(blocks, front_end)
    np.save(buffer := io.BytesIO(), features)
    write_cache_file(cache_path, buffer.getvalue())
    return features


def _iter_mixed_powers(negatives: BundledNegatives, order: Ints) -> Iterator[Floats]:
    """Yield chunks of consecutive excerpts at random levels, over a noise floor and sometimes over another excerpt."""
    rng = np.random.default_rng(0)

    def sample_gains(range_db: tuple[float, float], count: int) -> Floats:
        return (10 ** (rng.uniform(*range_db, (count, 1, 1)) / 10)).astype(np.float32)

    for start in range(0, len(order), _EXCERPTS_PER_CHUNK):
        powers = negatives.get_powers(order[start : start + _EXCERPTS_PER_CHUNK])
        count = len(powers)
        has_overlay = rng.random((count, 1, 1)) < _OVERLAY_PROBABILITY
        powers += rng.permutation(powers) * (sample_gains(_OVERLAY_RANGE_DB, count) * has_overlay)
        powers += rng.standard_gamma(3, powers.shape, np.float32) / 3 * sample_gains(_FLOOR_RANGE_DB, count)
        powers *= sample_gains(_GAIN_RANGE_DB, count) * np.float32(10 ** (_REFERENCE_DB / 10))
        yield powers.reshape(-1, mel.BANDS)
