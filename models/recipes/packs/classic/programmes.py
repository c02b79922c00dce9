"""Labelled programmes composed from the clips: the database on which `classic` is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.fft
import soxr

import fxplugins
from fxplugins.frontends import classic
from fxplugins.training.augmentation import add_reverberation, change_speed, normalise_power
from fxplugins.training.silence import trim_silence
from fxregistry.contract.arrays import Bools, Floats
from recipes.data import corpus
from recipes.data.corpus import EFFECTS, Clip
from recipes.data.synthetic import synthesise_noise
from recipes.packs.waveforms import ClipPools, apply_fades, mix_into

RATE = classic.RATE
SAMPLE_COUNT = 64 * RATE
_TRIM_DB = 18
_SOLO_LAUGHTER = "one-person"
# What follows each utterance, with its probability. "noise" and "music" are interruptions that are no effect.
_RESPONSES = {
    ("laughter",): 0.36,
    ("applause",): 0.2,
    ("cheer",): 0.12,
    ("applause", "cheer"): 0.06,
    ("noise",): 0.12,
    ("music",): 0.04,
    (): 0.1,
}


@dataclass(frozen=True, eq=False)
class Programme:
    """(frames, 32) `features` after eq. 1, and (effects, frames) `is_active` in the order of EFFECTS."""

    features: Floats
    is_active: Bools


@cache
def _load_clip(clip: Clip) -> Floats:
    """Return the clip at RATE, without leading and trailing silence."""
    samples = soxr.resample(clip.load_samples(), corpus.RATE, RATE)
    return trim_silence(samples, RATE, _TRIM_DB, frame_seconds=0.1)


def _add_sound(track: Floats, samples: Floats, start: float, level_db: float) -> float:
    """Add `samples` to `track` at `start` seconds, and return their end time."""
    mix_into(track, samples, round(start * RATE), level_db)
    return start + len(samples) / RATE


class ProgrammeComposer:
    """Composes utterances, each followed by an audience's response, over a background. Levels are in dB re speech."""

    def __init__(self, clips: Sequence[Clip], front_end: fxplugins.FrontEnd, rng: np.random.Generator) -> None:
        self._front_end = front_end
        self._rng = rng
        self._pools = ClipPools(rng)
        for clip in clips:
            self._pools.add(_SOLO_LAUGHTER if clip.kind == _SOLO_LAUGHTER else clip.label, clip)

    def compose(self) -> Programme:
        rng = self._rng
        speech, audience = np.zeros((2, SAMPLE_COUNT), np.float32)
        is_active = np.zeros((len(EFFECTS), SAMPLE_COUNT // classic.HOP), bool)
        audience_level, time = rng.uniform(-8, 2), 0.0
        while time < SAMPLE_COUNT / RATE:
            time = _add_sound(speech, self._sample_excerpt("speech", rng.uniform(3, 10)), time, rng.normal() * 1.5)
            labels = list(_RESPONSES)[rng.choice(len(_RESPONSES), p=list(_RESPONSES.values()))]
            start, seconds = max(time + rng.uniform(-0.4, 0.4), 0), rng.uniform(2, 7)
            for label in labels:
                end = _add_sound(
                    audience, self._sample_response(label, seconds), start, audience_level + rng.normal() * 3
                )
                time = max(time, end - rng.uniform(0, 0.6))
                if label in EFFECTS:
                    first_frame, stop_frame = (round(edge * RATE / classic.HOP) for edge in (start, end))
                    is_active[EFFECTS.index(label), first_frame:stop_frame] = True
            time += rng.uniform(0, 0.6)
        features = fxplugins.features(self._render_mixture(speech, audience), self._front_end)
        return Programme(classic.normalise_energy(features), is_active)

    def _sample_excerpt(self, pool: str, seconds: float) -> Floats:
        """Return up to `seconds` of a clip at unit power."""
        rng, length = self._rng, int(seconds * RATE)
        samples = _load_clip(self._pools.sample_clip(pool))
        start = rng.integers(max(len(samples) - length, 0) + 1)
        return normalise_power(change_speed(samples[start : start + length], np.exp(rng.normal() * 0.05)))

    def _sample_response(self, label: str, seconds: float) -> Floats:
        if label == "laughter":
            return self._sample_laughter(0.6 * seconds)
        return apply_fades(self._sample_excerpt(label, seconds), RATE, 0.1, 0.3)

    def _sample_laughter(self, seconds: float) -> Floats:
        """Return an audience: one recording of laughter, several at once, or a sum of single voices."""
        rng = self._rng
        pool, voice_count = (("laughter", 1), ("laughter", 3), (_SOLO_LAUGHTER, 8))[rng.choice(3, p=[0.55, 0.3, 0.15])]
        voices = [self._sample_excerpt(pool, seconds) for _ in range(voice_count)]
        length = max(map(len, voices))
        audience = normalise_power(np.sum([np.resize(voice, length) for voice in voices], axis=0))
        return apply_fades(audience, RATE, 0.05, 0.3)

    def _render_mixture(self, speech: Floats, audience: Floats) -> Floats:
        """Add reverberation, a noise floor, sometimes background music or noise, and a random equaliser."""
        rng = self._rng
        mixture: Floats = speech + audience
        if rng.random() < 0.6:
            response = soxr.resample(self._pools.sample_clip("rir").load_samples(), corpus.RATE, RATE)
            mixture = add_reverberation(mixture, response, rng.uniform(0, 0.6))[:SAMPLE_COUNT]
        mixture = normalise_power(mixture)
        floor = normalise_power(synthesise_noise(rng, 4))
        mixture += np.resize(floor, SAMPLE_COUNT) * np.float32(10 ** (rng.uniform(-45, -22) / 20))
        if rng.random() < 0.4:
            background = self._sample_excerpt("music" if rng.random() < 0.7 else "noise", 30)
            mixture += np.resize(background, SAMPLE_COUNT) * np.float32(10 ** (rng.uniform(-28, -12) / 20))
        spectrum = scipy.fft.rfft(mixture)
        gains_db = np.interp(np.linspace(0, 1, len(spectrum)) ** 0.5, np.linspace(0, 1, 6), rng.normal(size=6) * 2)
        return np.asarray(scipy.fft.irfft(spectrum * (10 ** (gains_db / 20)).astype(np.float32)), np.float32)
