"""Selecting tracks and channels."""

import numpy as np
import pytest

from fxplugins import MediaError, UsageError, detect, load_audio
from fxplugins.media.audio.loading import load_intervals
from fxplugins.media.selection import AudioSelection
from helpers.commands import run_ffmpeg
from helpers.media import DURATION_SECONDS, VIDEO_INPUT, assert_applause, detect_through_all_interfaces
from helpers.rendering import create_lavfi_inputs, measure_amplitude


@pytest.mark.parametrize(
    ("track", "channel", "settings"),
    [
        (None, None, {}),
        (2, "1", {"track": 2, "channel": 1}),
        (" 3, 1,3", (np.int64(2), 4), {"track": [3, 1], "channel": [2, 4]}),
        ("ALL", [1], {"track": "all", "channel": 1}),
    ],
)
def test_selection_round_trips_through_settings(track, channel, settings):
    selection = AudioSelection.parse(track, channel)
    assert selection.to_settings() == settings
    assert AudioSelection.from_settings(settings) == selection


@pytest.mark.parametrize("value", ["", "left", "1,,2", "1-3", "9" * 5000, 1.5, [], ["1"]])
@pytest.mark.parametrize("name", ["track", "channel"])
def test_invalid_selection_is_refused(name, value):
    with pytest.raises(UsageError, match=f"^{name} must be a number"):
        AudioSelection.parse(**{name: value})


@pytest.fixture
def two_tracks(source):
    """A tone on the default track, and applause on the second."""
    tone = create_lavfi_inputs(f"sine=220:r=22050:d={DURATION_SECONDS},volume=0.02")
    options = ["-map", 0, "-map", 1, "-map", 2, "-c:a", "flac", "-metadata:s:a:1", "title=Room\nmic"]
    return run_ffmpeg(*VIDEO_INPUT, *tone, "-i", source, *options, source.with_name("two.mkv"))


def test_note_lists_the_other_tracks(two_tracks):
    result = detect_through_all_interfaces(two_tracks)
    assert result.events == ()
    assert result.notes == (
        "only audio track 1 was analysed; the file also has track 2 (flac, mono, Room mic): "
        "select with --track N or --track all",
    )


@pytest.mark.parametrize(("track", "channel"), [(2, None), ("1,2", None), ("all", None), ("all", 2), ("2,1", 1)])
def test_selected_tracks_are_analysed_without_a_note(two_tracks, track, channel):
    result = detect_through_all_interfaces(two_tracks, track=track, channel=channel)
    assert_applause(result)
    assert result.notes == ()


def test_eight_mono_tracks_of_mxf(source):
    silence = create_lavfi_inputs(f"anullsrc=r=48000:cl=mono:d={DURATION_SECONDS}")
    maps = [argument for index in (0, 1, 1, 1, 1, 2, 1, 1, 1) for argument in ("-map", index)]
    path = run_ffmpeg(*VIDEO_INPUT, *silence, "-i", source, *maps, "-ar", 48000, source.with_suffix(".mxf"))
    [note] = detect(path).notes
    assert all(f"{number} (pcm_s16le, mono)" in note for number in range(2, 9))
    assert_applause(detect_through_all_interfaces(path, track="all"))


def test_tracks_with_different_starts_ends_and_rates_are_aligned(tmp_path):
    inputs = [
        *create_lavfi_inputs("sine=300:r=48000:d=2"),
        "-itsoffset",
        1,
        *create_lavfi_inputs("sine=700:r=8000:d=2"),
    ]
    path = run_ffmpeg(*inputs, "-map", 0, "-map", 1, "-c:a", "flac", tmp_path / "two.mka")
    seconds = load_audio(path, 16000, track="all").reshape(3, 16000)
    assert 16 * measure_amplitude(seconds, 300, 16000) == pytest.approx([1, 1, 0], abs=0.01)
    assert 16 * measure_amplitude(seconds, 700, 16000) == pytest.approx([0, 1, 1], abs=0.01)


def test_channel_excludes_timecode(clip, write_audio):
    timecode = 0.5 * np.sign(np.sin(2 * np.pi * 1500 * np.arange(len(clip)) / 16000))
    path = write_audio(np.column_stack([clip, timecode]))
    np.testing.assert_array_equal(load_audio(path, 16000, channel=1), clip)
    assert_applause(detect_through_all_interfaces(path, channel=1))
    for channel in (0, 3):
        with pytest.raises(MediaError, match=f"no channel {channel}; the selected audio has 2"):
            detect(path, channel=channel)


def test_default_track_without_a_decoder_is_skipped(source):
    path = run_ffmpeg("-i", source, "-map", 0, "-map", 0, "-c:a:0", "aac", "-c:a:1", "flac", source.with_suffix(".mka"))
    path.write_bytes(path.read_bytes().replace(b"A_AAC", b"A_XYZ"))
    result = detect_through_all_interfaces(path)
    assert_applause(result)
    assert result.notes == ("skipped audio track 1 (no decoder), and analysed track 2 (flac, mono)",)
    with pytest.raises(MediaError, match=r"no decoder for audio track 1; use track 2 \(flac"):
        detect(path, track=1)


@pytest.mark.parametrize("start", [1.5, 5])
def test_channels_keep_their_numbers_after_an_earlier_track_ends(start, tmp_path):
    inputs = create_lavfi_inputs("sine=300:r=16000:d=1", "sine=700:r=8000:d=7")
    path = run_ffmpeg(*inputs, "-map", 0, "-map", 1, "-c:a", "flac", tmp_path / "two.mka")
    for channel, expected in ((1, 0), (2, 1)):
        [samples] = load_intervals(path, [(start, start + 1)], 16000, AudioSelection.parse("all", channel))
        assert 8 * measure_amplitude(samples, 700, 16000) == pytest.approx(expected, abs=0.01)
