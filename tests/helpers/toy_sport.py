"""A synthetic sport with known events: strokes, a whistle and a crowd over a low noise floor."""

import numpy as np
import soundfile

from fxplugins import Event

RATE = 16000


def synthesise_tone(seconds, hertz):
    times = np.arange(round(seconds * RATE)) / RATE
    return 0.1 * sum(np.sin(2 * np.pi * hertz * harmonic * times) / harmonic for harmonic in (1, 2, 3))


def synthesise_game(seed, point_count=4):
    """Return samples and events. Point n has n + 2 strokes, and the time between events has no label."""
    rng, parts, events = np.random.default_rng(seed), [np.zeros(RATE // 2)], []

    def append_event(label, samples):
        start = sum(map(len, parts)) / RATE
        parts.extend([samples, np.zeros(int(rng.uniform(0.4, 0.6) * RATE))])
        events.append(Event(start, start + len(samples) / RATE, label))

    for point in range(point_count):
        for _ in range(point + 2):
            append_event("ball_hit", 0.3 * rng.normal(size=1280) * np.exp(-np.arange(1280) / 400))
        append_event("whistle", synthesise_tone(rng.uniform(0.3, 0.5), rng.uniform(480, 520)))
        noise = rng.normal(size=int(rng.uniform(1.8, 2.2) * RATE))
        append_event("crowd", 0.02 * np.convolve(noise, np.hanning(9), "same"))
    samples = np.concatenate(parts)
    return (samples + 0.002 * rng.normal(size=len(samples))).astype(np.float32), events


def write_recording(directory, stem, samples, events):
    """Write a WAV file and its label file, and return `directory`."""
    directory.mkdir(exist_ok=True)
    soundfile.write(directory / f"{stem}.wav", samples, RATE)
    lines = (f"{event.start:.4f}\t{event.end:.4f}\t{event.label}\n" for event in events)
    (directory / f"{stem}.txt").write_text("".join(lines), "utf-8")
    return directory
