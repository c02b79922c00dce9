"""Random programmes mixed from the bank's spectrograms."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from fxplugins.frontends import mel
from fxregistry.contract.arrays import Floats
from recipes.data.bank import Sound
from recipes.data.corpus import EFFECTS
from recipes.data.spectrograms import sample_channel, sample_equaliser
from recipes.data.targets import Layer, Targets, compute_targets

# family: (relative frequency, min and max level in dB relative to speech)
_FOREGROUNDS = {
    "speech": (0.23, -5, 3),
    "podcast": (0.06, -5, 3),
    "solo laughter": (0.075, -11, 5),
    "laughter": (0.15, -18, 5),
    "applause": (0.07, -18, 5),
    "cheer": (0.07, -16, 6),
    "crowd": (0.025, -18, 3),
    "noise": (0.24, -14, 6),
    "everyday": (0.12, -14, 7),
    "music": (0.04, -10, 4),
}
# family: (probability, min and max level in dB relative to speech)
_BACKGROUNDS = {"floor": (0.85, -60, -20), "music": (0.27, -26, -4), "noise": (0.27, -35, -8), "speech": (0.12, -8, 2)}
_PODCAST_PROBABILITY = 0.25
_AMBIENCE_PROBABILITY = 0.13
# Steady sounds that resemble applause or a cheer. They are the main sound of most ambience mixtures.
_WEATHER_CATEGORIES = {"rain", "thunder", "wind", "sea waves", "running water", "fire", "traffic"}
_WEATHER_FRACTION = 0.6
# Without faint speech, every faint voice in the mixtures would be a laugh.
_FAINT_SPEECH_PROBABILITY = 0.3
_FAINT_SPEECH_DB = (-20, -5)
# Relative to its mean, the level below which one person's laugh is only breath, and is ignored.
_MIN_SOLO_LEVEL = 0.3
# The lowest bands hold rumble, which masks little.
_MASKING_BANDS = slice(6, mel.BANDS)


class Mixer:
    """Mixes `row_count` rows of the first `column_count` columns of the joint spectrogram."""

    def __init__(self, bank: Sequence[Sound], row_count: int, column_count: int) -> None:
        self._bank = bank
        self._row_count = row_count
        self._column_count = column_count
        self._members: dict[str, list[int]] = defaultdict(list)
        for index, sound in enumerate(bank):
            self._members[sound.family].append(index)
            if sound.category in _WEATHER_CATEGORIES:
                self._members["weather"].append(index)
        self._cumulative_weights = {
            family: np.cumsum([bank[index].weight for index in indices]) for family, indices in self._members.items()
        }
        self._foregrounds = [family for family in _FOREGROUNDS if family in self._members]
        self._foreground_weights = np.cumsum([_FOREGROUNDS[family][0] for family in self._foregrounds])

    def mix(self, rng: np.random.Generator) -> tuple[Floats, Targets]:
        """Return powers, preceded by mel.LEVEL_FRAMES rows of history, and the targets of the other rows."""
        choice = rng.random()
        if choice < _AMBIENCE_PROBABILITY:
            family = "weather" if rng.random() < _WEATHER_FRACTION and "weather" in self._members else "noise"
            layers = self._sample_background(rng, family, 0) + self._sample_backgrounds(rng, 0.3)
            if rng.random() < 0.5:
                layers += self._sample_background(rng, "speech", rng.uniform(-12, 5))
        elif choice < _AMBIENCE_PROBABILITY + _PODCAST_PROBABILITY and "podcast" in self._members:
            layers = [
                self._sample_layer(rng, "podcast", 0, 0, self._row_count),
                *self._sample_backgrounds(rng, 0.5, -6),
            ]
        else:
            layers = self._sample_backgrounds(rng) + self._sample_turns(rng)
        total = np.zeros((self._row_count, self._column_count), np.float32)
        for layer in layers:
            total[layer.rows] += layer.powers
        # A file may start in the middle of any sound, after the zeros that pad it.
        silent_row_count = int(rng.integers(24)) if rng.random() < 0.3 else None
        targets = compute_targets(total[:, _MASKING_BANDS].mean(axis=1), layers, silent_row_count or 0)
        return self._apply_channel(rng, total, silent_row_count), targets

    def _sample_backgrounds(self, rng: np.random.Generator, rate: float = 1, gain_db: float = 0) -> list[Layer]:
        """`rate` scales each background's probability. Below 1, speech is left out."""
        layers = []
        for family, (probability, min_db, max_db) in _BACKGROUNDS.items():
            if rng.random() < probability * rate and (family != "speech" or rate == 1):
                layers += self._sample_background(rng, family, rng.uniform(min_db, max_db) + gain_db)
        return layers

    def _sample_background(self, rng: np.random.Generator, family: str, level_db: float) -> list[Layer]:
        layers = [self._sample_layer(rng, family, 0, level_db, self._row_count)]
        while (start := layers[-1].rows.stop) < self._row_count:
            layers.append(self._sample_layer(rng, family, start, level_db, self._row_count))
        return layers

    def _sample_turns(self, rng: np.random.Generator) -> list[Layer]:
        layers: list[Layer] = []
        start = int(rng.integers(30)) if rng.random() < 0.4 else 0
        while start < self._row_count:
            family = self._foregrounds[_sample_index(rng, self._foreground_weights)]
            is_faint = family in {"speech", "podcast"} and rng.random() < _FAINT_SPEECH_PROBABILITY
            level_db = rng.uniform(*(_FAINT_SPEECH_DB if is_faint else _FOREGROUNDS[family][1:]))
            # Laughs in conversation are much shorter than posed ones.
            max_rows = rng.integers(30, 200) if family == "solo laughter" else rng.integers(50, 260)
            layers.append(self._sample_layer(rng, family, start, level_db, int(max_rows)))
            stop = layers[-1].rows.stop
            if family in EFFECTS and rng.random() < 0.15:
                other = "applause" if family != "applause" else str(rng.choice(["laughter", "cheer"]))
                other_start = (start + stop) // 2 if rng.random() < 0.5 else start
                layers.append(self._sample_layer(rng, other, other_start, level_db + rng.uniform(-6, 4), 200))
            if rng.random() < (0.5 if family in EFFECTS else 0.25 if family in {"solo laughter", "speech"} else 0):
                # The speaker resumes before the reaction has ended, or never pauses.
                speech_start = max(start + int((stop - start) * rng.uniform(-0.4, 0.8)), 0)
                speech_db = min(level_db + (rng.uniform(0, 16) if family in EFFECTS else rng.uniform(-3, 8)), 10)
                layers.append(self._sample_layer(rng, "speech", speech_start, speech_db, 250))
            if stop == self._row_count:
                break
            start = max(stop + int(rng.integers(-40, 35)), start + 15)
        return layers

    def _sample_layer(self, rng: np.random.Generator, family: str, start: int, level_db: float, max_rows: int) -> Layer:
        index = self._members[family][_sample_index(rng, self._cumulative_weights[family])]
        sound = self._bank[index]
        example = sound.examples[rng.integers(len(sound.examples))]
        tempo = np.exp(rng.uniform(-0.2, 0.2)) if rng.random() < 0.3 and family != "podcast" else 1
        rows = np.arange(0, len(example.amplitudes) - 0.5, tempo).astype(np.intp)
        if len(rows) > max_rows and (start == 0 or rng.random() < 0.6):
            rows = rows[rng.integers(len(rows) - max_rows + 1) :]
        is_truncated = len(rows) > max_rows
        rows = rows[: min(max_rows, self._row_count - start)]
        gain = np.ones(len(rows), np.float32)
        if is_truncated and start + len(rows) < self._row_count:
            fade_rows = int(rng.integers(3, max(min(50, len(rows) // 2), 4)))
            gain[-fade_rows:] = 10 ** (np.arange(fade_rows) * (-3 / fade_rows))
        depth_db = rng.uniform(1, 7 if family == "weather" else 4)
        response = sample_equaliser(rng, depth_db) * (sample_channel(rng) if rng.random() < 0.2 else 1)
        powers = np.square(example.amplitudes[rows, : self._column_count], dtype=np.float32)
        is_active = example.is_active[rows] & (gain > 0.03)
        if family == "solo laughter":
            is_active &= uniform_filter1d(powers[:, : mel.BANDS].mean(axis=1), 15) > _MIN_SOLO_LEVEL
        powers *= response[: self._column_count] * np.float32(10 ** (level_db / 10))
        powers *= gain[:, None]
        return Layer(
            index,
            sound,
            slice(start, start + len(rows)),
            powers,
            powers[:, _MASKING_BANDS].mean(axis=1),
            is_active,
            example.is_audible[rows],
            None if example.soft_targets is None else example.soft_targets[rows] * (gain > 0.03)[:, None],
        )

    def _apply_channel(self, rng: np.random.Generator, total: Floats, silent_row_count: int | None) -> Floats:
        total *= sample_channel(rng)[: self._column_count]
        if rng.random() < 0.25:
            # Broadcast compression.
            level = uniform_filter1d(total[:, : mel.BANDS].mean(axis=1), int(rng.integers(3, 30)))
            total *= (np.maximum(level, 0) + 1e-3)[:, None] ** -np.float32(rng.uniform(0.2, 0.6))
        total[: silent_row_count or 0] = 0
        history_level = 10 ** rng.uniform(-1.2, 0.4) * total.mean() if silent_row_count is None else 0
        return np.concatenate([np.full((mel.LEVEL_FRAMES, self._column_count), history_level, np.float32), total])


def _sample_index(rng: np.random.Generator, cumulative_weights: Floats) -> int:
    return int(np.searchsorted(cumulative_weights, rng.random() * cumulative_weights[-1]))
