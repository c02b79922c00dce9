"""Augmented examples: each at other speeds and levels, with reverberation, and among speech, music and noise."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import batched, cycle, islice

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d

from fxplugins.media.audio.loading import features as compute_features
from fxplugins.training.augmentation import add_reverberation, change_speed, normalise_power
from fxplugins.training.negatives import load_negatives
from fxplugins.training.resynthesis import synthesise_audio
from fxplugins.training.segments import Segment, slice_with_zeros
from fxplugins.training.silence import LEVEL_SECONDS, find_active_intervals, mark_active_frames, trim_silence
from fxregistry.contract.arrays import Bools, Floats
from fxregistry.contract.components import FrontEnd, Grid
from fxregistry.contract.training import Example

_MAX_MIXTURES_PER_EXAMPLE = 30
_MIXTURES_PER_NEGATIVE = 5
_NEGATIVE_MIXTURE_COUNT = 60
_MIXTURES_PER_CHUNK = 20
_MAX_EXCERPT_SECONDS = 5
# Frames within this range of an example's maximum level are positive. Those within the wider one are not negative.
_POSITIVE_TOP_DB = 16
_AUDIBLE_TOP_DB = 32
_TRIM_TOP_DB = 42
_BOUNDARY_MARGIN_SECONDS = 0.06

_LOG_SPEED_DEVIATION = 0.08
_RESAMPLING_MARGIN_SECONDS = 0.01
_REVERBERATION_PROBABILITY = 0.4
_REVERBERATION_DECAY_SECONDS = (0.02, 0.16)
_REVERBERATION_WET_FRACTION = (0.15, 0.7)
_EQUALISER_DEVIATION_DB = 3
_EQUALISER_OCTAVES = 7
_LOW_PASS_PROBABILITY = 0.2
_LOW_PASS_HERTZ = (3400, 7500)
_STOP_BAND_GAIN = 0.03

_LEAD_SECONDS = (0.8, 1.8)
_TAIL_SECONDS = 1.2
_MAX_PAUSE_SECONDS = 0.45
_PRECEDING_PROBABILITY = 0.7
_OVERLAY_PROBABILITY = 0.55
# Levels in dB relative to the example's, and the mixture's level relative to full scale.
_FLOOR_DB = (-55, -25)
_OVERLAY_DB = (-22, -2)
_PRECEDING_DB = (-6, 8)
_FOLLOWING_DB = (-15, 3)
_MIXTURE_DB = (-38, -18)

_BACKGROUND_EXCERPT_COUNT = 24
_SYNTHESIS_ITERATIONS = 4


def augment_examples(
    examples: Sequence[Example],
    front_end: FrontEnd,
    mixture_count: int,
    excluded_categories: set[str],
    *,
    keep_audio: bool = False,
) -> list[Segment]:
    """Return about `mixture_count` mixtures, and at least one of each example.

    No background comes from the `excluded_categories` of the bundled negatives. With `keep_audio`, the
    segments have `load_samples`.
    """
    if not examples:
        return []
    mixer = _Mixer(front_end.grid, excluded_categories)
    mixture_count = min(max(mixture_count, len(examples)), _MAX_MIXTURES_PER_EXAMPLE * len(examples))
    segments = []
    for chunk in batched(islice(cycle(examples), mixture_count), _MIXTURES_PER_CHUNK, strict=False):
        waveforms, positive_masks, negative_masks = zip(*(mixer.mix(each.samples) for each in chunk), strict=True)
        features = compute_features(np.concatenate(waveforms), front_end)
        matrices = np.split(features, np.cumsum(list(map(len, positive_masks)))[:-1])
        rows = zip(chunk, waveforms, matrices, positive_masks, negative_masks, strict=True)
        for example, samples, matrix, is_positive, is_negative in rows:
            load_samples = partial(_slice_ranges, samples) if keep_audio else None
            segments.append(Segment(example.name, matrix, is_positive, is_negative, example.fold, load_samples))
    return segments


def augment_negatives(examples: Sequence[Example], front_end: FrontEnd, excluded_categories: set[str]) -> list[Segment]:
    """Return mixtures of sounds that must not be detected, in which every frame is negative."""
    mixture_count = min(_MIXTURES_PER_NEGATIVE * len(examples), _NEGATIVE_MIXTURE_COUNT)
    mixtures = augment_examples(examples, front_end, mixture_count, excluded_categories)
    return [Segment.from_negative_features(mixture.name, mixture.features, mixture.fold) for mixture in mixtures]


def _slice_ranges(samples: Floats, ranges: Sequence[tuple[int, int]]) -> list[Floats]:
    return [slice_with_zeros(samples, start, stop) for start, stop in ranges]


class _Mixer:
    def __init__(self, grid: Grid, excluded_categories: set[str]) -> None:
        self._grid = grid
        self._rng = np.random.default_rng(0)
        negatives = load_negatives()
        categories = np.array(negatives.categories)
        is_speech, is_music = categories == "speech", categories == "music"
        is_usable = ~np.isin(categories, list(excluded_categories))
        self._backgrounds = []
        for is_member in (is_speech, is_music, ~is_speech & ~is_music):
            if len(indices := np.flatnonzero(is_member & is_usable)):
                powers = np.concatenate(negatives.get_powers(self._rng.choice(indices, _BACKGROUND_EXCERPT_COUNT)))
                samples = synthesise_audio(powers, negatives.filters, grid.rate, _SYNTHESIS_ITERATIONS)
                self._backgrounds.append(normalise_power(samples))
        self._noise = self._rng.standard_normal(len(self._backgrounds[0]), np.float32)

    def mix(self, samples: Floats) -> tuple[Floats, Bools, Bools]:
        """Return a mixture of a whole number of frames, with its positive and its negative frames."""
        rng, grid = self._rng, self._grid
        sound = self._transform(self._cut_excerpt(samples))
        lead = self._count_samples(rng.uniform(*_LEAD_SECONDS))
        tail = self._count_samples(_TAIL_SECONDS)
        mixture = np.pad(sound, (lead, tail + -(lead + len(sound) + tail) % grid.hop))
        intervals = find_active_intervals(mixture, grid.rate, _POSITIVE_TOP_DB, frame_seconds=LEVEL_SECONDS)
        is_positive = mark_active_frames(mixture, grid.rate, grid.step, _POSITIVE_TOP_DB)
        is_audible = mark_active_frames(mixture, grid.rate, grid.step, _AUDIBLE_TOP_DB)
        mixture /= np.sqrt(np.mean(np.concatenate([mixture[start:stop] for start, stop in intervals]) ** 2))
        self._add_background(mixture, self._noise, _FLOOR_DB)
        if rng.random() < _OVERLAY_PROBABILITY:
            self._add_background(mixture, self._choose_background(), _OVERLAY_DB)
        if rng.random() < _PRECEDING_PROBABILITY:
            stop = lead - self._count_samples(rng.uniform(0, _MAX_PAUSE_SECONDS))
            self._add_background(mixture[:stop], self._backgrounds[0], _PRECEDING_DB)
        # Another sound follows at once, or the class would learn to outlast its own.
        start = intervals[-1, 1] + self._count_samples(rng.uniform(0, _MAX_PAUSE_SECONDS))
        self._add_background(mixture[start:], self._choose_background(), _FOLLOWING_DB)
        mixture *= self._sample_gain(_MIXTURE_DB)
        is_near_sound = maximum_filter1d(is_audible, 2 * math.ceil(_BOUNDARY_MARGIN_SECONDS / grid.step) + 1)
        return mixture, is_positive, ~is_near_sound

    def _cut_excerpt(self, samples: Floats) -> Floats:
        length = self._count_samples(_MAX_EXCERPT_SECONDS)
        if len(samples) > length:
            # The centre is drawn in proportion to energy, so the excerpt never falls in a long silence.
            energy = np.cumsum(samples**2, dtype=np.float64)
            centre = int(np.searchsorted(energy, self._rng.random() * energy[-1]))
            samples = samples[min(max(centre - length // 2, 0), len(samples) - length) :][:length]
        return trim_silence(samples, self._grid.rate, _TRIM_TOP_DB)

    def _transform(self, samples: Floats) -> Floats:
        rng, sample_rate = self._rng, self._grid.rate
        samples = change_speed(
            np.pad(samples, self._count_samples(_RESAMPLING_MARGIN_SECONDS)),
            np.exp(rng.normal() * _LOG_SPEED_DEVIATION),
        )
        if rng.random() < _REVERBERATION_PROBABILITY:
            times = np.arange(sample_rate // 2, dtype=np.float32) / sample_rate
            decay = np.exp(-times / rng.uniform(*_REVERBERATION_DECAY_SECONDS))
            response = rng.standard_normal(len(times), np.float32) * decay
            samples = add_reverberation(samples, response, rng.uniform(*_REVERBERATION_WET_FRACTION), sample_rate)
        return self._equalise(samples)

    def _equalise(self, samples: Floats) -> Floats:
        """Apply a random smooth frequency response, as another microphone or codec would."""
        rng = self._rng
        size = fft.next_fast_len(len(samples), real=True)
        frequencies = fft.rfftfreq(size, 1 / self._grid.rate)
        octaves = self._grid.rate / 2 / 2.0 ** np.arange(_EQUALISER_OCTAVES, -1, -1)
        gains = np.interp(frequencies, octaves, 10 ** (rng.normal(0, _EQUALISER_DEVIATION_DB, len(octaves)) / 20))
        if rng.random() < _LOW_PASS_PROBABILITY:
            gains[frequencies > rng.uniform(*_LOW_PASS_HERTZ)] *= _STOP_BAND_GAIN
        equalised: Floats = fft.irfft(fft.rfft(samples, size) * gains.astype(np.float32), size)[: len(samples)]
        return equalised

    def _choose_background(self) -> Floats:
        return self._backgrounds[self._rng.integers(len(self._backgrounds))]

    def _add_background(self, target: Floats, background: Floats, range_db: tuple[float, float]) -> None:
        start = self._rng.integers(len(background) - len(target))
        target += background[start : start + len(target)] * self._sample_gain(range_db)

    def _sample_gain(self, range_db: tuple[float, float]) -> float:
        return float(10 ** (self._rng.uniform(*range_db) / 20))

    def _count_samples(self, seconds: float) -> int:
        return round(seconds * self._grid.rate)
