"""Build the negatives that `fxplugins train` learns against: `python -m recipes.packs.negatives CLIPS_DIRECTORY`.

They are mel spectra, so a new front end does not need new ones. Only clips with a stated licence are used.
"""

import sys
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile

from fxplugins.frontends import mel
from fxplugins.training.negatives import EXCERPT_MEL_FRAMES, NEGATIVES_PATH, BundledNegatives
from fxregistry.contract.arrays import Floats
from recipes.data.corpus import read_table
from recipes.data.spectrograms import CNN_FILTERS
from recipes.data.synthetic import synthesise_tone

# label: excerpts. Noises are the most varied, and so the likeliest to resemble a new sound.
_QUOTAS = {
    "noise": 1750,
    "speech": 420,
    "music": 220,
    "laughter": 130,
    "applause": 45,
    "cheer": 35,
    "boo": 10,
    "gasp": 10,
    "murmur": 15,
    "chant": 6,
}
# The clips hold few steady tones, so a class of beeps or whistles would accept any other.
_TONE_COUNT = 200
_EXCLUDED_LICENCES = ("unstated", "research only")
# A band's power is zero only in digital silence.
_MIN_POWER = 1e-12

type Row = dict[str, str]


def write_negatives(clips_directory: Path) -> None:
    """Select excerpts from the clips that `clips.csv` lists, and write them to NEGATIVES_PATH."""
    rng = np.random.default_rng(0)
    rows = [
        row for row in read_table(clips_directory / "clips.csv") if not row["licence"].startswith(_EXCLUDED_LICENCES)
    ]
    selected = [
        row
        for label, quota in _QUOTAS.items()
        for row in _select_rows([row for row in rows if row["label"] == label], quota, rng)
    ]
    recordings = (soundfile.read(clips_directory / row["file"], dtype="float32")[0] for row in selected)
    tones = (synthesise_tone(rng) for _ in range(_TONE_COUNT))
    powers = np.stack([_cut_excerpt(samples, rng) for samples in chain(recordings, tones)])
    categories = [(row["label"] == "noise" and row["kind"].replace("_", " ")) or row["label"] for row in selected]
    categories += ["synthetic tones"] * _TONE_COUNT
    group_names = [*(row["group"] for row in selected), *(f"tone {index}" for index in range(_TONE_COUNT))]
    groups = np.unique(group_names, return_inverse=True)[1]
    BundledNegatives.from_powers(powers, categories, groups.astype(np.uint16), CNN_FILTERS).save(NEGATIVES_PATH)


def _select_rows(rows: list[Row], count: int, rng: np.random.Generator) -> list[Row]:
    """Take one clip of every source recording before a second of any, and repeat clips if there are too few."""
    clip_counts: defaultdict[tuple[str, str], int] = defaultdict(int)
    kind_counts: defaultdict[str, int] = defaultdict(int)
    ranked = []
    for index in rng.permutation(len(rows)):
        row = rows[index]
        clip_counts[row["kind"], row["group"]] += 1
        kind_counts[row["kind"]] += 1
        # The second term spreads the quota over kinds, and keeps a kind whose clips all have one group.
        ranked.append((min(clip_counts[row["kind"], row["group"]], 3) * kind_counts[row["kind"]], index))
    order = [index for _, index in sorted(ranked)]
    return [rows[index] for index in np.resize(order, count)]


def _cut_excerpt(samples: Floats, rng: np.random.Generator) -> Floats:
    """Return mel powers around a frame that is drawn in proportion to its amplitude."""
    min_length = EXCERPT_MEL_FRAMES * mel.HOP + mel.FRAME
    powers = mel.compute_mel_powers(np.pad(samples, (0, max(min_length - len(samples), 0))), CNN_FILTERS) + _MIN_POWER
    amplitudes = np.sqrt(powers.mean(axis=1), dtype=np.float64)
    frame = rng.choice(len(powers), p=amplitudes / amplitudes.sum())
    start = np.clip(frame - EXCERPT_MEL_FRAMES // 3, 0, len(powers) - EXCERPT_MEL_FRAMES)
    return powers[start : start + EXCERPT_MEL_FRAMES]


if __name__ == "__main__":
    write_negatives(Path(sys.argv[1]))
