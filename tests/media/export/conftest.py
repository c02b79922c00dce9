from fractions import Fraction

import pytest
import soundfile

from benchmarks.rendering import SAMPLE_RATE, create_noise, write_numbered_video
from helpers.commands import run_ffmpeg
from helpers.rendering import create_lavfi_inputs


@pytest.fixture(scope="session")
def numbered_video(tmp_path_factory):
    """A minute at 29.97 fps, whose frames show their index."""
    return write_numbered_video(tmp_path_factory.mktemp("video") / "numbered.mp4", Fraction(30000, 1001))


@pytest.fixture
def noise_path(tmp_path):
    soundfile.write(tmp_path / "noise.wav", create_noise(), SAMPLE_RATE, "FLOAT")
    return tmp_path / "noise.wav"


@pytest.fixture
def two_track_video(tmp_path):
    """Four seconds of video, with tones of 300 Hz in English and 700 Hz in French."""
    inputs = create_lavfi_inputs("testsrc=s=32x32:d=4", "sine=300:r=48000:d=4", "sine=700:r=44100:d=4")
    tags = ["-metadata:s:a:0", "language=eng", "-metadata:s:a:1", "language=fra"]
    return run_ffmpeg(*inputs, "-map", 0, "-map", 1, "-map", 2, *tags, "-c:a", "flac", tmp_path / "two.mkv")
