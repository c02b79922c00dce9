"""The sounds of a match, sampled from the clips and augmented. Each has a mean power of about 1."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, oaconvolve, sosfilt

from fxplugins.training.augmentation import change_speed, normalise_power
from fxplugins.training.silence import trim_silence
from fxregistry.contract.arrays import Floats
from recipes.data.corpus import RATE, Clip
from recipes.data.synthetic import synthesise_noise
from recipes.packs.waveforms import ClipPools, apply_fades

# Samples of a hit that precede its onset.
PRE_ONSET_SAMPLES = RATE // 100
_HIT_POWER_SAMPLES = 30 * RATE // 1000
_TRIM_DB = 16
_EXCLUDED_KINDS = ("squash", "table tennis", "long reverb")
_POOL_BY_LABEL = {
    **dict.fromkeys(("applause", "cheer", "mixed"), "ovation"),
    **dict.fromkeys(("laughter", "boo", "gasp", "chant"), "reaction"),
    **dict.fromkeys(("murmur", "court_ambience"), "ambience"),
}
_POOL_BY_KIND = {"footsteps": "steps", "shouted": "shout", "excited": "shout", "emotional-amharic": "shout"}
# The held-out clips have no recording of some pools.
_SUBSTITUTE_POOLS = {"line_call": "shout", "commentator": "speech", "broadcast": "ball_hit", "steps": "noise"}
_load_samples = cache(Clip.load_samples)


@cache
def _design_bandpass(low_hertz: int, high_hertz: int) -> Floats:
    return np.asarray(butter(2, (low_hertz, high_hertz), "bandpass", fs=RATE, output="sos"), np.float32)


def apply_bandpass(samples: Floats, low_hertz: float, high_hertz: float) -> Floats:
    sections = _design_bandpass(int(round(low_hertz, -1)), int(round(high_hertz, -2)))
    return np.asarray(sosfilt(sections, samples), np.float32)


@cache
def _find_onset(clip: Clip) -> int:
    """Return the sample index at which the clip's strongest hit starts."""
    power = uniform_filter1d(apply_bandpass(_load_samples(clip), 300, 2000) ** 2, RATE // 100)
    # A broadcast clip is centred on its stroke, and may contain louder shoe squeaks.
    start, stop = (int(0.4 * RATE), int(0.6 * RATE)) if "broadcast" in clip.kind else (0, len(power))
    peak = start + int(power[start:stop].argmax())
    search_start = max(peak - 3 * PRE_ONSET_SAMPLES, 0)
    return search_start + int(np.argmax(power[search_start:] > power[peak] / 4))


@cache
def _load_trimmed(clip: Clip) -> Floats:
    return trim_silence(clip.load_samples(), RATE, _TRIM_DB, frame_seconds=0.05)


class SoundSampler:
    """Samples sounds from pools of clips. A pool is a label, a group of labels or a kind."""

    def __init__(self, clips: Sequence[Clip], rng: np.random.Generator) -> None:
        self.rng = rng
        self._pools = ClipPools(rng)
        for clip in clips:
            if not any(word in clip.kind for word in _EXCLUDED_KINDS):
                self._pools.add(_POOL_BY_LABEL.get(clip.label, clip.label), clip)
                if kind_pool := "broadcast" if "tennis broadcast" in clip.kind else _POOL_BY_KIND.get(clip.kind):
                    self._pools.add(kind_pool, clip)

    def sample_excerpt(self, pool: str, seconds: float, speed_deviation: float = 0.08) -> Floats:
        samples, length = _load_trimmed(self._sample_clip(pool)), int(seconds * RATE)
        start = self.rng.integers(max(len(samples) - length, 0) + 1)
        excerpt = self._vary_speed(samples[start : start + length], speed_deviation)
        return normalise_power(apply_fades(excerpt, RATE, 0.01, 0.03))

    def sample_background(self, pool: str, sample_count: int) -> Floats:
        """Return a looped excerpt of `pool`, or coloured noise for the pool "floor"."""
        samples = synthesise_noise(self.rng, 4.096) if pool == "floor" else self.sample_excerpt(pool, 15)
        return np.resize(normalise_power(np.concatenate([samples, samples[::-1]])), sample_count)

    def sample_hit(self) -> Floats:
        """Return a stroke whose loudest 30 ms have a power of 1."""
        rng = self.rng
        if rng.random() < 0.15:
            samples = self._synthesise_hit()
        else:
            clip = self._sample_clip("broadcast" if rng.random() < 0.3 else "ball_hit")
            samples = np.pad(_load_samples(clip), (PRE_ONSET_SAMPLES, RATE))[_find_onset(clip) :]
            samples = self._vary_speed(samples[: int(rng.uniform(0.1, 0.4) * RATE)], 0.13)
            samples = apply_fades(apply_bandpass(samples, 120, 7800), RATE, 0.005, len(samples) / RATE / 2)
        return samples / np.float32(np.sqrt(uniform_filter1d(samples**2, _HIT_POWER_SAMPLES).max()) + 1e-9)

    def sample_bounce(self) -> Floats:
        if self.rng.random() < 0.3 and "bounce" in self._pools:
            return self.sample_excerpt("bounce", 0.3) / 3
        slowed_hit = change_speed(self.sample_hit(), self.rng.uniform(0.6, 1))
        return apply_bandpass(slowed_hit, 100, self.rng.uniform(600, 4000))

    def sample_footwork(self) -> Floats:
        """Return the audio before or after a broadcast stroke, footsteps, or a synthetic shoe squeak."""
        rng = self.rng
        choice = rng.random()
        if choice < 0.4 and "broadcast" in self._pools:
            clip = self._sample_clip("broadcast")
            samples, onset = _load_samples(clip), _find_onset(clip)
            before, after = samples[: onset - 2 * PRE_ONSET_SAMPLES], samples[onset + 12 * PRE_ONSET_SAMPLES :]
            excerpt = self._vary_speed(before if rng.random() < 0.5 else after, 0.12)
            return normalise_power(apply_fades(excerpt, RATE, 0.04, 0.06)) / 2
        if choice < 0.7:
            return self.sample_excerpt("steps", rng.uniform(0.3, 1), 0.2) / 3
        glide = np.cumsum(rng.normal(size=int(rng.uniform(0.04, 0.3) * RATE))) * rng.uniform(0.0005, 0.004)
        phase = np.cumsum(rng.uniform(1200, 3600) * np.exp(glide)) * 2 * np.pi / RATE
        return apply_fades((np.sin(phase) + rng.random() * np.sin(2 * phase)).astype(np.float32), RATE, 0.008, 0.03)

    def sample_umpire_call(self, seconds: float) -> Floats:
        """Return a real call, or speech through simulated loudspeakers."""
        if self.rng.random() < 0.4 and "umpire" in self._pools:
            return self.sample_excerpt("umpire", seconds)
        speech = self.sample_excerpt("speech", seconds)
        filtered = apply_bandpass(speech, self.rng.uniform(150, 400), self.rng.uniform(2500, 5000))
        return normalise_power(oaconvolve(filtered, self.sample_impulse_response())[: len(filtered) + RATE // 10])

    def sample_impulse_response(self) -> Floats:
        """Return up to 1.5 s of a room's response, from its direct sound on, with unit energy."""
        samples = _load_samples(self._sample_clip("rir"))
        response = samples[np.argmax(np.abs(samples)) :][: 3 * RATE // 2]
        return np.asarray(response / np.linalg.norm(response), np.float32)

    def _sample_clip(self, pool: str) -> Clip:
        return self._pools.sample_clip(pool if pool in self._pools else _SUBSTITUTE_POOLS[pool])

    def _vary_speed(self, samples: Floats, deviation: float) -> Floats:
        return change_speed(samples, np.exp(np.clip(self.rng.normal(), -2, 2) * deviation))

    def _synthesise_hit(self) -> Floats:
        """Return a noise burst plus three damped resonances."""
        rng, times = self.rng, np.arange(RATE // 5) / RATE
        samples = rng.normal(size=len(times)) * np.exp(-times / rng.uniform(0.002, 0.008)) * rng.uniform(0.2, 1)
        for hertz in rng.uniform(400, 750) * np.array([1, rng.uniform(1.4, 2), rng.uniform(2, 3.5)]):
            envelope = rng.lognormal(0, 0.5) * np.exp(-times / rng.uniform(0.003, 0.015))
            samples += envelope * np.sin(2 * np.pi * hertz * times)
        return np.pad(samples.astype(np.float32), (PRE_ONSET_SAMPLES, 0))
