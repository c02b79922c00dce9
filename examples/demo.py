"""Synthesise half a minute of a hummed tune with two rounds of applause: `python demo.py demo.wav`."""

import sys
import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RATE = 16000
SECONDS = 30
APPLAUSE = ((6.0, 11.0), (19.0, 25.0))


def synthesise_applause(seconds: float, rng: np.random.Generator) -> NDArray[np.float64]:
    """Synthesise thirty clappers, each with its own tempo and resonance, with reverberation."""
    length = int(seconds * RATE)
    frequencies = np.fft.rfftfreq(length, 1 / RATE)
    spectrum = np.zeros(len(frequencies), complex)
    for _ in range(30):
        claps = np.zeros(length)
        for start in np.cumsum(rng.normal(rng.uniform(0.2, 0.3), 0.02, 100)) - rng.uniform(0, 0.3):
            clap = claps[max(int(start * RATE), 0) :][:400]
            clap += rng.normal(size=len(clap)) * np.exp(-np.arange(len(clap)) / 50)
        resonance = 1 / (1 + (np.log((frequencies + 1) / rng.uniform(800, 2400)) / 0.5) ** 2)
        spectrum += np.fft.rfft(claps) * resonance * rng.lognormal(0, 0.6)
    impulse_response = 0.025 * rng.normal(size=length) * np.exp(-np.arange(length) / (0.12 * RATE))
    samples = np.fft.irfft(spectrum * (1 + np.fft.rfft(impulse_response)), length)
    return samples / samples.std() * np.minimum(np.arange(length)[::-1] / (0.2 * RATE), 1)


def synthesise_programme() -> NDArray[np.float32]:
    """Return the demo as mono samples at RATE."""
    rng = np.random.default_rng(0)
    time = np.arange(SECONDS * RATE) / RATE
    pitch = 220 * 2 ** (rng.choice([0, 2, 4, 7, 9], 2 * SECONDS)[(2 * time).astype(int)] / 12)
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    audio = 0.1 * sum(np.sin(n * phase) / n**1.5 for n in range(1, 9)) * np.sin(2 * np.pi * time) ** 2
    for start, end in APPLAUSE:
        audio[int(start * RATE) : int(end * RATE)] = 0.06 * synthesise_applause(end - start, rng)
    return np.asarray(audio + 0.0005 * rng.normal(size=len(audio)), np.float32)


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(target), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((synthesise_programme().clip(-1, 1) * 32767).astype("<i2").tobytes())
