"""Intervals and durations agree with decoding the whole file."""

import numpy as np
import pytest
import soundfile

from benchmarks.rendering import SAMPLE_RATE, create_noise
from fxplugins import load_audio
from fxplugins.media.audio.loading import load_intervals, measure_duration
from helpers.commands import run_ffmpeg
from helpers.rendering import create_lavfi_inputs

INTERVALS = [(45, 46.5), (0.5, 1), (3, 4), (3.5, 5), (58, 99), (-1, 0.25), (70, 71)]
RECIPES = [
    "wav",
    "aiff",
    "caf",
    "w64",
    "flac",
    "mp3",
    "mp3 -q:a 5",
    "m4a -aac_coder fast -aac_pns 0",
    "aac -aac_coder fast -aac_pns 0",
    "mka -c:a flac -output_ts_offset 20",
    "ogg",
    "opus -b:a 96k -compression_level 0",
    "ts",
]


@pytest.mark.parametrize("recipe", RECIPES)
def test_intervals_equal_slices_of_the_whole(recipe, tmp_path):
    soundfile.write(tmp_path / "noise.wav", create_noise(), SAMPLE_RATE)
    suffix, *options = recipe.split()
    path = run_ffmpeg("-i", tmp_path / "noise.wav", *options, tmp_path / f"x.{suffix}")
    whole = load_audio(path, SAMPLE_RATE)
    assert measure_duration(path) == pytest.approx(len(whole) / SAMPLE_RATE, abs=0.001)
    for (start, end), actual in zip(INTERVALS, load_intervals(path, INTERVALS, SAMPLE_RATE), strict=True):
        expected = whole[round(max(start, 0) * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        assert len(actual) == len(expected)
        # Resampling rings at an interval's edges.
        np.testing.assert_allclose(actual[200:-200], expected[200:-200], atol=0.002)


def test_duration_of_audio_that_ends_long_before_the_video(tmp_path):
    inputs = create_lavfi_inputs("color=s=16x16:r=1:d=90", "sine=d=5")
    assert measure_duration(run_ffmpeg(*inputs, "-c:a", "flac", tmp_path / "x.mkv")) == pytest.approx(5, abs=0.002)
