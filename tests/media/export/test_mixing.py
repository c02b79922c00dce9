"""Channel layouts are read from the stream, and no channel's audio is lost."""

import numpy as np
import pytest
import soundfile

from fxplugins.media.audio.timeline import AudioBlock
from fxplugins.media.export.mixing import Mixer
from helpers.commands import run_ffmpeg
from helpers.rendering import (
    ORACLE_RATE,
    create_lavfi_inputs,
    create_reel,
    decode_audio,
    find_peak_frequency,
    measure_amplitude,
)

AMPLITUDE = 0.25
TONE = AMPLITUDE * np.sin(2 * np.pi * 440 * np.arange(2 * ORACLE_RATE) / ORACLE_RATE)


def measure_reel(source, frequency=440, **options):
    samples = decode_audio(create_reel(source, [(0.5, 1.5)], ".wav", **options))
    return measure_amplitude(samples[:, 4800:-4800], frequency)


@pytest.mark.parametrize(
    "gains", [(0, 0, 1, 1, 1, 1, 0, 0, 0, 0), (0, 0, 0, 1, 0, 0), (0, 0, 1), (0, 0, 1, -1), (*[0] * 15, 1)]
)
def test_channels_without_a_layout_keep_their_level(gains, tmp_path):
    soundfile.write(tmp_path / "in.wav", np.outer(TONE, gains), ORACLE_RATE)
    assert measure_reel(tmp_path / "in.wav") == pytest.approx([AMPLITUDE], rel=0.01)


@pytest.mark.parametrize(
    ("layout", "speaker", "suffix"),
    [
        ("3.0", "FC", "flac"),
        ("4.0", "FC", "ac3"),
        ("4.0", "BC", "wav"),
        ("quad", "BL", "wav"),
        ("5.1(side)", "SR", "ac3"),
        ("7.1", "FL", "flac"),
    ],
)
def test_speaker_has_its_position_and_level_in_ffmpegs_downmix(layout, speaker, suffix, tmp_path):
    inputs = create_lavfi_inputs(f"sine=440:r=48000:d=2,pan={layout}|{speaker}=0.9*c0")
    source = run_ffmpeg(*inputs, tmp_path / f"in.{suffix}")
    downmix = run_ffmpeg("-i", source, "-af", "aformat=fltp", "-ac", 2, "-c:a", "pcm_f32le", tmp_path / "oracle.wav")
    expected = measure_amplitude(decode_audio(downmix), 440)
    assert expected.max() > 0.05
    # FFmpeg attenuates the back centre by a further 3 dB.
    assert measure_reel(source) == pytest.approx(expected * (2**0.5 if speaker == "BC" else 1), abs=0.003)


def test_third_channel_of_flac_is_the_centre(tmp_path):
    soundfile.write(tmp_path / "in.flac", np.outer(TONE, [0, 0, 1]), ORACLE_RATE)
    assert measure_reel(tmp_path / "in.flac") == pytest.approx([AMPLITUDE / 2**0.5] * 2, rel=0.01)


def test_audio_in_the_lfe_channel_alone_is_kept(tmp_path):
    source = run_ffmpeg(*create_lavfi_inputs("sine=440:r=48000:d=2,pan=5.1|LFE=c0"), tmp_path / "in.wav")
    assert measure_reel(source) == pytest.approx([1 / 8] * 2, rel=0.01)


def test_stereo_without_a_channel_mask_stays_stereo(tmp_path):
    soundfile.write(tmp_path / "in.wav", np.outer(TONE, [1, 0.5]), ORACLE_RATE)
    assert measure_reel(tmp_path / "in.wav") == pytest.approx([AMPLITUDE, AMPLITUDE / 2], rel=0.01)


def test_two_mono_tracks_are_not_taken_for_left_and_right(tmp_path):
    inputs = create_lavfi_inputs("anullsrc=r=48000:cl=mono:d=2", "sine=440:r=48000:d=2")
    source = run_ffmpeg(*inputs, "-map", 0, "-map", 1, "-c:a", "pcm_s16le", tmp_path / "in.mka")
    assert measure_reel(source, track="all") == pytest.approx([1 / 8], rel=0.01)


def test_only_the_analysed_channel_is_written(tmp_path):
    timecode = 0.5 * np.sign(np.sin(2 * np.pi * 1500 * np.arange(len(TONE)) / ORACLE_RATE))
    soundfile.write(tmp_path / "in.wav", np.column_stack([TONE, timecode]), ORACLE_RATE)
    assert measure_reel(tmp_path / "in.wav", channel=1) == pytest.approx([AMPLITUDE], rel=0.01)
    assert measure_reel(tmp_path / "in.wav", 1500, channel=1) < 1e-4


def test_rate_and_layout_change_without_clipping():
    surround = ("FL", "FR", "FC", "LFE", "BL", "BR")
    blocks = [
        AudioBlock(np.tile(np.sin(2 * np.pi * tone * np.arange(rate) / rate, dtype="f"), (len(names), 1)), rate, names)
        for tone, rate, names in ((440, 48000, surround), (660, 22050, ("FC",)))
    ]
    samples = np.concatenate(list(Mixer(48000, 2).mix_blocks(blocks)), axis=1)
    assert [find_peak_frequency(second) for second in samples[0].reshape(2, 48000)] == [440, 660]
    assert 0.99 < abs(samples).max() < 1.1
