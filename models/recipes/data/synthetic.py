"""Synthetic sounds: tones and wind as further negatives, noise floors, and room responses."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import istft

from fxregistry.contract.arrays import Floats
from recipes.data.corpus import RATE


def synthesise_tone(rng: np.random.Generator) -> Floats:
    """Return a beep, glide, warble or struck tone, with random partials and rhythm."""
    time = np.arange(int(rng.uniform(1, 4) * RATE)) / RATE
    wobble = rng.choice([0, 0.03, 0.3]) * np.sin(2 * np.pi * 10 ** rng.uniform(-0.7, 1.2) * time)
    pitch = 10 ** rng.uniform(1.9, 3.55) * np.exp(wobble + rng.choice([0, 0.2]) * rng.normal() * time)
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    harmonic = rng.random() < 0.65
    ratios = np.arange(1, rng.integers(2, 24)) if harmonic else np.r_[1, rng.uniform(1, 9, 8)]
    rolloff = rng.uniform(0.3, 2)
    sound = np.zeros_like(time)
    for ratio in ratios:
        sound += (ratio * pitch < 7800) * rng.lognormal() * ratio**-rolloff * np.sin(ratio * phase)
    beat = time * 10 ** rng.uniform(-0.3, 1) % 1
    envelopes = (np.ones_like(time), beat < rng.uniform(0.2, 0.8), np.exp(-beat * 10 ** rng.uniform(0, 1.5)))
    hiss = 10 ** rng.uniform(-3, -0.7) * sound.std() * rng.normal(size=len(time))
    return np.asarray((sound + hiss) * envelopes[rng.integers(3)], np.float32)


def synthesise_noise(rng: np.random.Generator, seconds: float) -> Floats:
    """Return steady noise between white and brown."""
    spectrum = np.fft.rfft(rng.normal(size=int(seconds * RATE)))
    hertz = np.linspace(0, RATE / 2, len(spectrum))
    return np.fft.irfft(spectrum * (hertz + 60) ** -rng.uniform(0, 1.1)).astype(np.float32)


def synthesise_wind(rng: np.random.Generator) -> Floats:
    """Return 8 s of noise with one to three resonances, whose frequencies and levels follow random gusts."""
    frame_count, bin_count = 500, 257
    gusts = gaussian_filter1d(rng.normal(size=frame_count), rng.uniform(15, 90))
    gusts = (gusts - gusts.mean()) / gusts.std()
    log_hertz = np.log(np.linspace(30, RATE / 2, bin_count))[:, None]
    amplitudes = np.exp(-rng.uniform(0, 1.3) * (log_hertz - np.log(500))) * 10 ** rng.uniform(-1.5, 0)
    for _ in range(rng.integers(1, 4)):
        centre = rng.uniform(np.log(200), np.log(3500)) + rng.uniform(0, 0.25) * gusts
        amplitudes = amplitudes + rng.random() / (1 + ((log_hertz - centre) / 10 ** rng.uniform(-1.2, 0)) ** 2)
    noise = rng.normal(size=(bin_count, 2 * frame_count)).view(complex)
    return np.asarray(istft(noise * amplitudes * np.exp(rng.uniform(0, 0.6) * gusts))[1], np.float32)


def synthesise_room_response(rng: np.random.Generator) -> Floats:
    """Return the impulse response of a room without resonances: noise that decays by 60 dB in 0.2 to 1.6 s."""
    length = int(0.2 * 8 ** rng.random() * RATE)
    response = rng.normal(size=length) * np.logspace(0, -3, length)
    response[0] = 6
    return response.astype(np.float32)
