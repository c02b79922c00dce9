"""Bundled speech, music and noises, so that training needs no background audio.

They are stored as short excerpts of quantised mel power spectra, which do not depend on any front end.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from fxplugins.frontends import mel
from fxregistry.contract.arrays import Floats, Ints
from fxregistry.storage.arrays import read_arrays

NEGATIVES_PATH = Path(__file__).with_name("negatives.npz")
EXCERPT_MEL_FRAMES = 64
EXCERPT_SECONDS = EXCERPT_MEL_FRAMES * mel.HOP / mel.RATE
# Powers are relative to their excerpt's mean.
_MIN_DB = -48
_DB_PER_CODE = 3
_POWER_BY_CODE = (10 ** ((np.arange(256).clip(max=40) * _DB_PER_CODE + _MIN_DB) / 10)).astype(np.float32)
_POWER_BY_CODE[0] = 0


@dataclass(frozen=True)
class BundledNegatives:
    """`codes` is (excerpts, EXCERPT_MEL_FRAMES, bands). `filters` (bins, bands) is the mel filter bank behind it.

    `categories` names each excerpt's sound, and excerpts with the same number in `groups` share a source recording.
    """

    codes: Ints
    categories: list[str]
    groups: Ints
    filters: Floats

    @classmethod
    def from_powers(cls, powers: Floats, categories: list[str], groups: Ints, filters: Floats) -> Self:
        relative = powers / powers.mean(axis=(1, 2), keepdims=True)
        decibels = 10 * np.log10(np.maximum(relative, 10 ** (_MIN_DB / 10)))
        return cls(np.rint((decibels - _MIN_DB) / _DB_PER_CODE).astype(np.uint8), categories, groups, filters)

    def get_powers(self, indices: Ints) -> Floats:
        """Return the mel powers of some excerpts, each with a mean of about 1."""
        powers: Floats = _POWER_BY_CODE[self.codes[indices]]
        return powers

    def find_named_categories(self, label: str) -> set[str]:
        """Return the categories whose words are all in `label`, or the reverse, allowing for a plural or -ing."""
        stems = set(_iter_stems(label))
        candidates = ((category, set(_iter_stems(category))) for category in set(self.categories))
        return {category for category, own in candidates if stems and own and (stems <= own or own <= stems)}

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path,
            allow_pickle=False,
            # Differences between frames, modulo 256, compress better than the codes.
            code_differences=np.diff(self.codes, axis=1, prepend=np.uint8(0)),
            categories=np.frombuffer("\n".join(self.categories).encode(), np.uint8),
            groups=self.groups,
            filters=self.filters,
        )


@cache
def load_negatives() -> BundledNegatives:
    arrays = read_arrays(NEGATIVES_PATH)
    codes = arrays["code_differences"].cumsum(axis=1, dtype=np.uint8)
    categories = arrays["categories"].tobytes().decode().split("\n")
    return BundledNegatives(codes, categories, arrays["groups"], arrays["filters"])


def _iter_stems(text: str) -> Iterator[str]:
    for word in re.findall(r"[^\W_]{3,}", text.lower()):
        yield re.sub(r"(.)\1$", r"\1", re.sub(r"(?<=...)(e|es|s|ing)$", "", word))
