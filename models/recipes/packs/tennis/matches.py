"""Labelled mixtures: matches composed in the order of play, and programmes that contain no tennis."""

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d

from fxplugins.frontends.mfcc import HOP
from fxplugins.frontends.tennis_mlp import OUTPUTS
from fxregistry.contract.arrays import Floats, Ints
from recipes.data.corpus import RATE
from recipes.packs.tennis.sounds import PRE_ONSET_SAMPLES, SoundSampler
from recipes.packs.waveforms import apply_fades, mix_into

SAMPLE_COUNT = 1 << 19
_HIT_FRAMES = 8
_DROPOUT_FRAMES = 250


class _Mixture:
    """About half a minute. Levels are in dB re the commentator, whose close microphone has no reverberation."""

    def __init__(self, sampler: SoundSampler) -> None:
        self._sampler = sampler
        self._rng = sampler.rng
        self._reverberant_track, self._dry_track = np.zeros((2, SAMPLE_COUNT), np.float32)
        self._frame_classes = np.zeros(SAMPLE_COUNT // HOP, np.intp)
        self._hit_frames: list[int] = []
        self._time = self._rng.uniform(-4, 1)
        self._hit_level = self._rng.uniform(-6, 12)
        self._background_level = self._hit_level - self._rng.uniform(17, 42)

    def add_points(self) -> None:
        """Fill the mixture with points: serve, rally, line call, crowd, score and commentary."""
        rng, sampler = self._rng, self._sampler
        while self._time < SAMPLE_COUNT / RATE:
            stroke_count = self._add_rally()
            if rng.random() < 0.4:
                call = sampler.sample_excerpt("line_call" if rng.random() < 0.75 else "shout", rng.uniform(0.3, 0.7))
                self._append_event(call, "line_call", rng.uniform(-6, 4), rng.uniform(-0.6, 0))
            if stroke_count > 1 or rng.random() < 0.3:
                self._append_crowd("ovation" if rng.random() < 0.8 else "reaction")
                if rng.random() < 0.7:
                    score = sampler.sample_umpire_call(rng.uniform(0.5, 1.4))
                    self._append_event(score, "umpire", rng.uniform(-10, 0), rng.uniform(-0.5, 1))
                if rng.random() < 0.7:
                    self._time = self._add_speech(self._time + rng.uniform(-0.5, 1))
            self._time += rng.uniform(0.5, 2.5)

    def add_programme(self) -> None:
        """Fill the mixture with speech, audiences, music and noises."""
        rng = self._rng
        while self._time < SAMPLE_COUNT / RATE:
            choice = rng.random()
            if choice < 0.55:
                self._time = self._add_speech(self._time, is_dry=rng.random() < 0.4) + rng.uniform(0, 1)
            elif choice < 0.75:
                self._append_crowd("reaction" if rng.random() < 0.7 else "ovation")
            else:
                samples = self._sampler.sample_excerpt("noise" if choice < 0.92 else "music", 5)
                self._time = self._add_sound(samples, self._time, rng.uniform(-20, 0))

    def render(self) -> tuple[Floats, Ints]:
        """Apply the room and a broadcast chain. Return the samples, and each frame's index in OUTPUTS."""
        rng = self._rng
        wet = rng.uniform(0, 0.85)
        response = scipy.fft.rfft(self._sampler.sample_impulse_response(), SAMPLE_COUNT)
        spectrum = scipy.fft.rfft(self._reverberant_track) * (1 - wet + wet * response)
        spectrum += scipy.fft.rfft(self._dry_track + self._sample_background())
        samples = scipy.fft.irfft(spectrum * self._sample_channel_gains())
        if rng.random() < 0.35:
            # Dynamic range compression.
            power = np.maximum(uniform_filter1d(samples**2, int(rng.uniform(0.01, 0.2) * RATE)), 0)
            samples *= (power + power.mean() * rng.uniform(0.2, 2)) ** -rng.uniform(0.1, 0.4)
        for frame in self._hit_frames:
            self._frame_classes[max(frame, 0) : max(frame + _HIT_FRAMES, 0)] = OUTPUTS.index("ball_hit")
        if rng.random() < 0.4:
            # Digital silence, as a front end sees before the start and after the end of a recording.
            start = rng.integers(len(self._frame_classes) - _DROPOUT_FRAMES)
            samples[start * HOP : (start + _DROPOUT_FRAMES) * HOP] = 0
            self._frame_classes[start : start + _DROPOUT_FRAMES] = OUTPUTS.index("silence")
        gain = 10 ** rng.uniform(-1, 0) / np.abs(samples).max()
        return np.asarray(samples * gain, np.float32), self._frame_classes

    def _add_rally(self) -> int:
        """Add a rally with its bounces, grunts, echoes and footwork, and return its stroke count."""
        rng, sampler = self._rng, self._sampler
        if rng.random() < 0.3:
            bounce, level = sampler.sample_bounce(), self._hit_level - rng.uniform(10, 22)
            for _ in range(rng.integers(2, 5)):
                self._add_sound(bounce, self._time, level)
                self._time += rng.uniform(0.55, 0.7)
            self._time += 1
        if rng.random() < 0.12:
            self._add_speech(self._time + rng.uniform(0, 2), level=self._hit_level - rng.uniform(4, 14))
        stroke_count, player_grunts = int(rng.geometric(0.16)), rng.random(2) < 0.3
        player_levels = self._hit_level - rng.permutation([0, rng.uniform(0, 8)])
        for stroke in range(stroke_count):
            self._add_stroke(player_levels[stroke % 2] + rng.normal() * 2.5, has_grunt=player_grunts[stroke % 2])
        return stroke_count

    def _add_stroke(self, level: float, *, has_grunt: bool) -> None:
        rng, sampler = self._rng, self._sampler
        self._add_sound(sampler.sample_hit(), self._time - PRE_ONSET_SAMPLES / RATE, level)
        self._hit_frames.append(round(self._time * RATE / HOP))
        if has_grunt:
            grunt = apply_fades(sampler.sample_excerpt("shout", rng.uniform(0.25, 0.6)), RATE, 0.05, 0.15)
            self._add_sound(grunt, self._time + rng.uniform(-0.05, 0.15), level - rng.uniform(0, 15))
        interval = rng.uniform(0.65, 1.8)
        if rng.random() < 0.7:
            bounce_time = self._time + interval * rng.uniform(0.55, 0.8)
            self._add_sound(sampler.sample_bounce(), bounce_time, level - rng.uniform(8, 22))
        if rng.random() < 0.2:
            # The stroke's echo from the stands, or the ball on the net or a wall.
            echo = sampler.sample_hit() if rng.random() < 0.5 else sampler.sample_bounce()
            self._add_sound(echo, self._time + rng.uniform(0.1, 0.55), level - rng.uniform(7, 18))
        for _ in range(rng.integers(4)):
            footwork_time = self._time + rng.uniform(0, interval)
            self._add_sound(sampler.sample_footwork(), footwork_time, self._hit_level - rng.uniform(7, 26))
        self._time += interval

    def _append_crowd(self, pool: str) -> None:
        rng = self._rng
        samples = self._sampler.sample_excerpt(pool, rng.uniform(2, 6))
        samples = apply_fades(samples, RATE, rng.uniform(0.05, 0.4), min(rng.uniform(0.2, 1), len(samples) / RATE / 3))
        level = max(rng.uniform(-12, 4), self._background_level + 10)
        self._append_event(samples, "crowd", level, rng.uniform(-0.3, 0.3))

    def _append_event(self, samples: Floats, label: str, level: float, delay: float) -> None:
        self._time = self._add_sound(samples, self._time + delay, max(level, self._background_level + 8), label)

    def _add_speech(self, start: float, level: float = 0.0, *, is_dry: bool = True) -> float:
        pool = str(self._rng.choice(["commentator", "speech", "shout"], p=[0.25, 0.65, 0.1]))
        speech = self._sampler.sample_excerpt(pool, 6)
        return self._add_sound(speech, start, level + self._rng.uniform(-3, 3), "commentator", is_dry=is_dry)

    def _add_sound(
        self, samples: Floats, start: float, level: float, label: str = "", *, is_dry: bool = False
    ) -> float:
        """Mix `samples` in at `start` seconds, label their frames if `label` is given, and return their end time."""
        offset = round(start * RATE)
        mix_into(self._dry_track if is_dry else self._reverberant_track, samples, offset, level)
        if label:
            self._frame_classes[max(offset, 0) // HOP : max(offset + len(samples), 0) // HOP] = OUTPUTS.index(label)
        return start + len(samples) / RATE

    def _sample_background(self) -> Floats:
        rng = self._rng
        samples = self._sampler.sample_background("floor", SAMPLE_COUNT) * 10 ** rng.uniform(-0.5, 0)
        if rng.random() < 0.7:
            pool = str(rng.choice(["ambience", "noise", "music"], p=[0.6, 0.3, 0.1]))
            samples += self._sampler.sample_background(pool, SAMPLE_COUNT) * 10 ** rng.uniform(-0.5, 0)
        return samples * 10 ** (self._background_level / 20)

    def _sample_channel_gains(self) -> Floats:
        """Return a random equaliser, sometimes with a low-pass, as an amplitude gain for each FFT bin."""
        rng, bins_per_gain = self._rng, 256
        hertz = np.linspace(0, RATE / 2, SAMPLE_COUNT // 2 + 1, dtype=np.float32)
        knots = np.geomspace(60, RATE / 2, 8)
        coarse_gains = np.interp(hertz[::bins_per_gain], knots, 10 ** (rng.normal(size=len(knots)) * 3.5 / 20))
        gains = coarse_gains.astype(np.float32).repeat(bins_per_gain)[: len(hertz)]
        if rng.random() < 0.2:
            gains *= hertz < rng.uniform(3600, 7500)
        return gains


def compose_mixture(sampler: SoundSampler, match_probability: float) -> tuple[Floats, Ints]:
    """Return the samples of a match or of a programme, and each frame's index in OUTPUTS."""
    mixture = _Mixture(sampler)
    if sampler.rng.random() < match_probability:
        mixture.add_points()
    else:
        mixture.add_programme()
    return mixture.render()
