"""Audio and video sync of reels and cuts, and the memory of a cut by input length."""

import sys
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from scipy.signal import correlate

from benchmarks.harness import print_table, time_command
from benchmarks.media import get_long_input
from fxplugins.intervals import Interval
from fxplugins.media.export.annotations import TimedItem
from fxplugins.media.export.cuts import write_cut
from fxplugins.media.export.excerpts import render_reel
from fxplugins.media.selection import DEFAULT_SELECTION
from fxregistry.contract.arrays import Floats, Ints

SAMPLE_RATE = 16000
DURATION_SECONDS = 60
REEL_CUT_COUNT = 20
REMOVAL_COUNT = 300
_BIT_COUNT = 12
_STRIPE_WIDTH = 8
_FRAME_HEIGHT = 32
_PROBE_LENGTH = 320
_SEARCH_LENGTH = 8000
_CUT_LENGTHS = {"5 min": 300, "30 min": 1800}
_CUT_SCRIPT = f"""
import sys
from pathlib import Path
from fxplugins.media.export.cuts import write_cut
step = int(sys.argv[3]) / {REMOVAL_COUNT}
write_cut(sys.argv[1], Path(sys.argv[2]), remove=[(i * step, i * step + 0.3) for i in range({REMOVAL_COUNT})])
"""


@cache
def create_noise() -> Floats:
    """Return the test video's audio, in which any 20 ms identify their position."""
    white = np.random.default_rng(0).normal(0, 0.04, DURATION_SECONDS * SAMPLE_RATE)
    return np.convolve(white, np.ones(3), "same").astype(np.float32)


def write_numbered_video(path: Path, rate: Fraction) -> Path:
    """Write a video whose frames show their index as binary stripes."""
    with av.open(path, "w") as output:
        video = output.add_stream("libx264", rate, {"g": "48"}, width=_BIT_COUNT * _STRIPE_WIDTH, height=_FRAME_HEIGHT)
        audio = output.add_stream("aac", SAMPLE_RATE, layout="mono", bit_rate=64000)
        for index in range(int(DURATION_SECONDS * rate)):
            stripes = np.repeat(255 * (index >> np.arange(_BIT_COUNT) & 1), _STRIPE_WIDTH).astype(np.uint8)
            output.mux(video.encode(av.VideoFrame.from_ndarray(np.tile(stripes, (_FRAME_HEIGHT, 1)), "gray")))
        frame = av.AudioFrame.from_ndarray(create_noise()[None], "fltp", "mono")
        frame.sample_rate = SAMPLE_RATE
        frame.pts = 0
        output.mux([*audio.encode(frame), *audio.encode(None)])
        output.mux(video.encode(None))
    return path


def create_reel_intervals() -> list[Interval]:
    """Return `REEL_CUT_COUNT + 1` intervals with edges between frames."""
    rng = np.random.default_rng(1)
    starts = 1 + 2.7 * np.arange(REEL_CUT_COUNT + 1) + rng.uniform(0, 1, REEL_CUT_COUNT + 1)
    return [(start, start + rng.uniform(0.5, 1.5)) for start in starts.tolist()]


def create_removed_intervals() -> list[Interval]:
    """Return `REMOVAL_COUNT` intervals with edges between frames."""
    rng = np.random.default_rng(2)
    starts = 0.3 + 0.198 * np.arange(REMOVAL_COUNT) + rng.uniform(0, 0.02, REMOVAL_COUNT)
    return [(start, start + rng.uniform(0.045, 0.07)) for start in starts.tolist()]


def read_frame_indices(path: Path) -> tuple[Floats, Ints]:
    """Return the time of each frame, and the index that it shows."""
    with av.open(path) as container:
        frames = [(frame.time, frame.to_ndarray(format="gray")) for frame in container.decode(video=0)]
    bits = [pixels[_FRAME_HEIGHT // 2, _STRIPE_WIDTH // 2 :: _STRIPE_WIDTH] > 127 for _, pixels in frames]
    return np.array([time for time, _ in frames]), np.array(bits) @ (1 << np.arange(_BIT_COUNT))


def measure_audio_leads(path: Path, rate: Fraction) -> Floats:
    """Return, for every fourth frame, the seconds by which the audio is ahead of the video."""
    with av.open(path) as container:
        resampler = av.AudioResampler("fltp", "mono", SAMPLE_RATE)
        frames = list(container.decode(audio=0))
        audio = np.concatenate([out.to_ndarray()[0] for frame in (*frames, None) for out in resampler.resample(frame)])
    source = np.pad(create_noise(), _SEARCH_LENGTH)
    leads = []
    for time, index in zip(*(values[3:-3:4].tolist() for values in read_frame_indices(path)), strict=True):
        offset = round((time - (frames[0].time or 0)) * SAMPLE_RATE)
        expected_offset = round(index / rate * SAMPLE_RATE)
        window = source[expected_offset : expected_offset + 2 * _SEARCH_LENGTH]
        correlation = correlate(window, audio[offset : offset + _PROBE_LENGTH], "valid")
        leads.append((int(correlation.argmax()) - _SEARCH_LENGTH) / SAMPLE_RATE)
    return np.array(leads)


def run(data: Path, work: Path) -> None:
    excerpts = [TimedItem(start, end, "") for start, end in create_reel_intervals()]
    rows = []
    for rate in (Fraction(25), Fraction(30000, 1001), Fraction(60)):
        source = write_numbered_video(work / "numbered.mp4", rate)
        for suffix in (".mp4", ".mkv", ".webm"):
            reel, cut = work / f"reel{suffix}", work / f"cut{suffix}"
            render_reel(source, DEFAULT_SELECTION, excerpts, reel)
            write_cut(source, cut, remove=create_removed_intervals())
            offsets = (abs(measure_audio_leads(path, rate)).max() for path in (reel, cut))
            rows.append([f"{float(rate):.4g}", suffix, *(f"{1000 * offset:.1f} ms" for offset in offsets)])
    header = ["Frame rate", "Type", f"Worst offset, reel of {REEL_CUT_COUNT} cuts", f"With {REMOVAL_COUNT} removals"]
    print_table(header, rows)
    timings = (
        time_command(
            [
                sys.executable,
                "-c",
                _CUT_SCRIPT,
                get_long_input(data, work, "mp4", length),
                work / "cut.mp4",
                str(length),
            ]
        )
        for length in _CUT_LENGTHS.values()
    )
    cells = [f"{each.seconds:.0f} s, {each.megabytes:.0f} MB" for each in timings]
    print_table(["MP4 video", *_CUT_LENGTHS], [[f"{REMOVAL_COUNT} removals", *cells]])
