"""Synthetic sounds and classes for the tests of training, search and decisions."""

import numpy as np
import soundfile

import fxplugins

SAMPLE_RATE = 16000
SOUND_SECONDS = 1.5
# The intervals at which `insert_sounds` replaces the demo's tune.
SOUND_INTERVALS = [(2, 3.5), (14, 15.5), (27, 28.5)]


def synthesise_whistle(rng):
    times = np.arange(int(SOUND_SECONDS * SAMPLE_RATE)) / SAMPLE_RATE
    frequency = rng.uniform(2500, 3100) + 150 * np.sin(2 * np.pi * rng.uniform(25, 35) * times)
    return 0.2 * np.sin(2 * np.pi * np.cumsum(frequency) / SAMPLE_RATE) + rng.normal(0, 0.003, len(times))


def synthesise_beep(rng):
    """A whistle without its vibrato."""
    times = np.arange(int(SOUND_SECONDS * SAMPLE_RATE)) / SAMPLE_RATE
    return 0.2 * np.sin(2 * np.pi * rng.uniform(2500, 3100) * times) + rng.normal(0, 0.003, len(times))


def write_clips(directory, count, synthesise=synthesise_whistle):
    """Write `count` clips of one sound, each with up to 1 s of faint noise on either side."""
    rng = np.random.default_rng(0)
    directory.mkdir(exist_ok=True)
    for number in range(count):
        clip = np.pad(synthesise(rng), rng.integers(SAMPLE_RATE, size=2))
        soundfile.write(directory / f"{number}.wav", clip + rng.normal(0, 3e-4, len(clip)), SAMPLE_RATE)
    return directory


def insert_sounds(samples, synthesise=synthesise_whistle):
    """Return a copy of the demo's `samples` with a sound in each of SOUND_INTERVALS."""
    audio, rng = samples.copy(), np.random.default_rng(1)
    for start, end in SOUND_INTERVALS:
        audio[int(start * SAMPLE_RATE) : int(end * SAMPLE_RATE)] = synthesise(rng)
    return audio


def detect_intervals(source, label, **options):
    return [(event.start, event.end) for event in fxplugins.detect(source, only=[label], **options).events]


def create_class(within=(2, 1), outside=(-2, 1), **options):
    """Return a class with Gaussian score distributions, each given as (mean, deviation)."""
    return fxplugins.SoundClass(
        "x",
        fxplugins.Hmm([1], [[1]], [[1]], [[[0]]], [[[1]]]),
        front_end="any",
        within=fxplugins.ScoreDistribution("gaussian", *within),
        outside=fxplugins.ScoreDistribution("gaussian", *outside),
        **options,
    )
