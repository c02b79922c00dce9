"""Waveform augmentation: speeds, rooms, codecs, raised voices and audiences."""

import io
from collections.abc import Sequence

import numpy as np
import soundfile
from scipy.ndimage import uniform_filter1d
from scipy.signal import butter, sosfilt

from fxplugins.training.augmentation import add_reverberation, change_speed, normalise_power
from fxregistry.contract.arrays import Floats
from recipes.data.corpus import RATE
from recipes.data.synthetic import synthesise_room_response

_CROWD_SAMPLES = 6 * RATE


def sample_speed(rng: np.random.Generator, log_deviation: float) -> float:
    return float(np.exp(np.clip(rng.normal(), -2.2, 2.2) * log_deviation)) if rng.random() < 0.85 else 1.0


def transcode(samples: Floats, rng: np.random.Generator) -> Floats:
    """Pass `samples` through Opus at 8 to 26 kbit/s, since a clip's own bit rate correlates with its label."""
    encoded = io.BytesIO()
    scaled = samples / (2 * np.abs(samples).max() + 1e-9)
    soundfile.write(encoded, scaled, RATE, "OPUS", format="OGG", compression_level=rng.uniform(0.92, 0.992))
    encoded.seek(0)
    decoded: Floats = soundfile.read(encoded, dtype="float32")[0]
    return decoded


def augment(
    samples: Floats, rooms: Sequence[Floats], rng: np.random.Generator, speed: float, room_probability: float = 0.55
) -> Floats:
    """Change the speed, and at random add a room, clipping and a codec."""
    samples = change_speed(samples, speed)
    if rng.random() < room_probability:
        response = rooms[int(rng.integers(len(rooms)))] if rng.random() < 0.7 else synthesise_room_response(rng)
        samples = add_reverberation(samples, response, rng.uniform(0.1, 1))
    if rng.random() < 0.12:
        samples = np.tanh(normalise_power(samples) * np.float32(rng.uniform(0.3, 1.5)))
    return transcode(samples, rng) if rng.random() < 0.12 else samples


def raise_voice(samples: Floats, rng: np.random.Generator) -> Floats:
    """Pre-emphasise and compress speech, as a raised voice through a stage microphone is."""
    emphasised = np.diff(samples) + np.float32(rng.uniform(0.1, 0.6)) * samples[1:]
    power = uniform_filter1d(normalise_power(emphasised) ** 2, RATE // 20).clip(0)
    return np.asarray(emphasised / (power + 0.05) ** rng.uniform(0, 0.35), np.float32)


def mix_crowd(voices: Sequence[Floats], rng: np.random.Generator, max_voices: int, max_delay: float) -> Floats:
    """Sum 2 to `max_voices` recordings, each delayed by up to `max_delay` seconds."""
    crowd = np.zeros(_CROWD_SAMPLES, np.float32)
    for index in rng.integers(len(voices), size=rng.integers(2, max_voices + 1)):
        start = int(rng.uniform(0, max_delay) * RATE)
        voice = change_speed(voices[index][: 7 * RATE], np.exp(rng.normal() * 0.12))[: len(crowd) - start]
        crowd[start : start + len(voice)] += normalise_power(voice) * 10 ** rng.uniform(-0.5, 0)
    return crowd


def mix_distant_audience(voices: Sequence[Floats], rng: np.random.Generator, max_voices: int) -> Floats:
    """Sum several crowds, each in a room of its own, under one envelope with an attack and a decay."""
    crowds = (mix_crowd(voices, rng, max_voices, 1.5) for _ in range(rng.integers(2, 6)))
    total = np.sum(
        [add_reverberation(crowd, synthesise_room_response(rng), 0.9)[:_CROWD_SAMPLES] for crowd in crowds], axis=0
    )
    filtered = sosfilt(butter(rng.integers(1, 3), rng.uniform(80, 450), "high", fs=RATE, output="sos"), total)
    time = np.arange(_CROWD_SAMPLES) / RATE
    amplitude = np.sqrt(uniform_filter1d(np.square(filtered), RATE).clip(1e-9))
    attack = np.minimum(time / rng.uniform(0.2, 1), 1)
    decay = np.exp(-np.maximum(time - rng.uniform(0.7, 4), 0) * rng.uniform(0.1, 1))
    return np.asarray(filtered / amplitude * attack * decay, np.float32)
