"""What the recipes of `classic` and `tennis` share: clip sampling, mixing and MFCC tables."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import scipy.fft

from fxregistry.contract.arrays import Floats
from recipes.data.corpus import Clip


class ClipPools:
    """Named sets of clips. Source recordings are equally likely, so that none stands for its whole pool."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._clips_by_group: dict[str, dict[str, list[Clip]]] = defaultdict(lambda: defaultdict(list))

    def __contains__(self, pool: str) -> bool:
        return pool in self._clips_by_group

    def add(self, pool: str, clip: Clip) -> None:
        self._clips_by_group[pool][clip.group].append(clip)

    def sample_clip(self, pool: str) -> Clip:
        groups = list(self._clips_by_group[pool].values())
        clips = groups[self._rng.integers(len(groups))]
        return clips[self._rng.integers(len(clips))]


def apply_fades(samples: Floats, rate: int, fade_in_seconds: float, fade_out_seconds: float) -> Floats:
    """Return `samples` with a linear fade at each end."""
    times = np.arange(len(samples), dtype=np.float32) / rate
    gain: Floats = np.minimum(np.minimum(times / fade_in_seconds, times[::-1] / fade_out_seconds), 1)
    return samples * gain


def mix_into(track: Floats, samples: Floats, offset: int, level_db: float) -> None:
    """Add the part of `samples` that lies inside `track`, starting at sample `offset`, which may be negative."""
    start, stop = np.clip([offset, offset + len(samples)], 0, len(track))
    if stop > start:
        track[start:stop] += samples[start - offset : stop - offset] * np.float32(10 ** (level_db / 20))


def write_cepstral_tables(path: Path, mel_filters: Floats, coefficient_count: int) -> None:
    """Store (bands, bins) `mel_filters`, and the DCT matrix for the coefficients from 1 to `coefficient_count`."""
    cosines = scipy.fft.dct(np.eye(len(mel_filters)), norm="ortho")[:, 1 : coefficient_count + 1]
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, mel=np.ascontiguousarray(mel_filters.T), cosines=cosines.astype(np.float32))
