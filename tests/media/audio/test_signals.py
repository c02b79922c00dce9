"""Levels, rates, channels and invalid samples."""

import numpy as np
import pytest
import soxr

from fxplugins import Detector, MediaError, UsageError, detect, load_audio
from fxplugins.media.audio.mono import MonoResampler
from helpers.commands import assert_same_events, run_command, run_ffmpeg
from helpers.media import START, assert_applause, detect_through_all_interfaces

RATE = 16000


@pytest.mark.parametrize("pack", ["highlights", "classic"])
@pytest.mark.parametrize("faded", [False, True])
def test_silence_and_a_fade_give_no_events(write_audio, pack, faded):
    time = np.arange(10 * RATE) / RATE
    path = write_audio(faded * 0.3 * np.sin(2 * np.pi * 220 * time) * np.clip(1 - time / 4, 0, 1), subtype="PCM_16")
    result = detect(path, pack=pack)
    assert (result.events, result.notes) == ((), ())
    assert result.curves
    assert all(np.isfinite(curve.values).all() for curve in result.curves)
    process = run_command("detect", "-", "--pack", pack, input=path.read_bytes(), text=False)
    assert (process.stdout, process.stderr) == (b"", b"")


@pytest.mark.parametrize("count", [1, 100, 8000])
def test_short_input_keeps_its_duration(clip, write_audio, count):
    result = detect_through_all_interfaces(write_audio(clip[int(START + 1) * RATE :][:count]))
    assert (result.events, result.notes, result.duration) == ((), (), count / RATE)


def test_file_without_samples_has_a_note(write_audio):
    result = detect_through_all_interfaces(write_audio(np.zeros((0, 2)), subtype="PCM_16"))
    assert (result.events, result.notes) == ((), ("there are no samples",))


def test_attenuation_by_30_db_keeps_the_events(clip, write_audio, source):
    quiet = detect_through_all_interfaces(write_audio(clip * 10**-1.5, subtype="PCM_16"))
    assert_same_events(quiet.events, detect(source, only="applause").events, within=0.1)


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 48000, 96000])
def test_other_sample_rates_keep_the_events(clip, write_audio, rate):
    result = detect_through_all_interfaces(write_audio(soxr.resample(clip, RATE, rate), rate=rate, subtype="PCM_16"))
    assert_applause(result)
    assert result.sample_rate == rate


def test_no_drift_after_hours():
    mono, minute = MonoResampler(RATE), np.zeros((1, 11025 * 60), np.float32)
    count = sum(len(mono.push(minute, 11025)) for _ in range(120))
    rest = np.concatenate([mono.push(np.eye(1, 11025, dtype=np.float32), 11025), mono.finish()])
    assert count + rest.argmax() == 2 * 3600 * RATE


@pytest.mark.parametrize("gains", [(1, -1), (-1, 1), (1, 0), (0, 1), (1, -0.7), (1, -1, 1, -1)])
def test_inverted_or_silent_channel_keeps_the_events(clip, write_audio, source, gains):
    result = detect_through_all_interfaces(write_audio(np.outer(clip, gains)))
    assert_same_events(result.events, detect(source, only="applause").events, within=0.1)


def test_polarity_change_keeps_the_events(clip, write_audio):
    right = np.where(np.arange(len(clip)) < 8.03 * RATE, clip, -clip)
    assert_applause(detect_through_all_interfaces(write_audio(np.column_stack([clip, right]))))


def test_uncorrelated_channels_are_averaged(write_audio):
    channels = np.random.default_rng(0).normal(0, 0.1, (5 * RATE, 2)).astype(np.float32)
    np.testing.assert_array_equal(load_audio(write_audio(channels), RATE), channels.mean(axis=1))


@pytest.mark.parametrize("suffix", ["wav", "ac3"])
def test_surround_channels_are_analysed(clip, write_audio, suffix):
    channels = np.zeros((len(clip), 6), np.float32)
    audience = slice(6 * RATE, 11 * RATE)
    channels[:, 2], channels[audience, 2] = clip, 0
    channels[audience, 4:] = clip[audience, None]
    path = write_audio(channels)
    assert_applause(detect_through_all_interfaces(run_ffmpeg("-i", path, "-ar", 32000, path.with_name(f"x.{suffix}"))))


@pytest.mark.parametrize(("count", "recipe"), [(9, "wav"), (24, "wav"), (16, "nut -c:a pcm_s16le_planar")])
def test_more_than_eight_channels_are_analysed(clip, write_audio, count, recipe):
    path = write_audio(np.outer(clip, np.arange(count) == count - 1), subtype="PCM_16")
    suffix, *options = recipe.split()
    assert_applause(
        detect_through_all_interfaces(
            path if suffix == "wav" else run_ffmpeg("-i", path, *options, path.with_suffix(f".{suffix}"))
        )
    )


@pytest.mark.parametrize("channels", [1, 2])
def test_nan_and_infinity_are_silence(clip, write_audio, channels):
    corrupted, clean = np.tile(clip[:, None], channels), np.tile(clip[:, None], channels)
    for start, value in ((2, np.nan), (8, np.inf), (12, -np.inf)):
        corrupted[start * RATE :][:50, -1], clean[start * RATE :][:50, -1] = value, 0
    result = detect_through_all_interfaces(write_audio(corrupted))
    assert result.notes == ("NaN or infinite samples, first at 0:02.0, were treated as silence",)
    assert result.events == detect(clean, rate=RATE, only="applause").events
    assert_applause(result)


@pytest.mark.parametrize("gain", [32768, 1e30])
def test_floats_above_full_scale_give_finite_curves(clip, gain):
    assert all(np.isfinite(curve.values).all() for curve in detect(clip * gain, rate=RATE).curves)


@pytest.mark.parametrize(
    "convert",
    [
        lambda clip: (clip * 32767).astype(np.int16),
        lambda clip: (clip * 32767).astype(">i2"),
        lambda clip: (clip * 127 + 128.5).astype(np.uint8),
        lambda clip: np.stack([clip, clip]).astype(float),
        lambda clip: np.column_stack([clip, clip]),
        np.ndarray.tolist,
    ],
)
def test_arrays_of_any_type_and_shape_are_accepted(clip, convert):
    assert_applause(detect(convert(clip), rate=RATE, only="applause"))


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.zeros(9), None, "need their rate"),
        (np.zeros(9), 10, "outside the range"),
        (np.zeros((2, 2, 2)), RATE, "one or two dimensions"),
        (np.zeros((99, 99)), RATE, "1 to 64 channels"),
        ([1, 2, 3], RATE, "full scale"),
    ],
)
def test_invalid_arrays_are_refused(samples, rate, cause):
    with pytest.raises((UsageError, MediaError), match=cause):
        Detector().detect(samples, rate=rate)
