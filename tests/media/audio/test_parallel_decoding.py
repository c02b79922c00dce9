"""Decoded samples do not depend on the thread count."""

import av
import numpy as np
import pytest

from fxplugins.media.audio import parallel_decoding
from fxplugins.media.audio.decoding import open_media
from helpers.commands import run_ffmpeg
from helpers.media import open_named_pipe


@pytest.fixture
def decode_samples(monkeypatch):
    """A function that returns a source's samples, and the count of decoders that produced them."""
    decoders = set()
    decode_packets = parallel_decoding.decode_packets

    def record_decoder(codec, packets):
        decoders.add(codec)
        return decode_packets(codec, packets)

    def decode_source(source, workers, live=False):
        decoders.clear()
        with open_media(source, live=live) as media:
            return np.concatenate([samples for samples, _ in media.iter_blocks(workers)], axis=1), len(decoders)

    monkeypatch.setattr("fxplugins.media.audio.track_decoder._MIN_PARALLEL_SECONDS", 0)
    monkeypatch.setattr(parallel_decoding, "_MAX_RUN_PACKETS", 120)
    monkeypatch.setattr(parallel_decoding, "decode_packets", record_decoder)
    return decode_source


@pytest.mark.parametrize(
    ("recipe", "is_parallel"),
    [
        ("mp3 -ar 44100 -ac 2 -compression_level 9", True),
        ("mp3 -q:a 9", True),
        ("mp3 -ar 24000 -ac 2 -b:a 8k", False),
        ("flac -frame_size 512", True),
        ("opus -b:a 96k -ac 2 -compression_level 0", True),
        ("opus -b:a 10k -application voip -compression_level 0", False),
        ("mp2", False),
        ("m4a -aac_coder fast -profile:a aac_main", False),
    ],
)
def test_several_threads_give_the_samples_of_one_decoder(wav, tmp_path, decode_samples, recipe, is_parallel):
    suffix, *options = recipe.split()
    path = run_ffmpeg("-i", wav, *options, tmp_path / f"x.{suffix}")
    expected, sequential_count = decode_samples(path, 1)
    actual, parallel_count = decode_samples(path, 4)
    np.testing.assert_array_equal(actual, expected)
    assert (sequential_count, parallel_count > 2) == (1, is_parallel)


@pytest.mark.parametrize("suffix", ["m4a", "aac", "ts"])
@pytest.mark.parametrize("has_noise_substitution", [False, True])
def test_aac_does_not_depend_on_threads_or_on_live_reading(
    wav, tmp_path, decode_samples, suffix, has_noise_substitution
):
    options = ["-c:a", "aac", "-aac_coder", "fast", "-b:a", "32k", "-aac_pns", int(has_noise_substitution)]
    path = run_ffmpeg("-i", wav, *options, "-movflags", "faststart", tmp_path / f"x.{suffix}")
    expected, decoder_count = decode_samples(path, 1)
    assert decoder_count > 2
    for workers in (2, 4):
        np.testing.assert_array_equal(decode_samples(path, workers)[0], expected)
    with open_named_pipe(path) as pipe:
        np.testing.assert_array_equal(decode_samples(pipe, 1, live=True)[0], expected)
    with av.open(path) as container:
        sequential = np.concatenate([frame.to_ndarray() for frame in container.decode(audio=0)], axis=1)
    if has_noise_substitution:
        # Only the random noise differs, and its level does not.
        levels = [samples[0, : 29 * 16000].reshape(-1, 4000).std(axis=1) for samples in (expected, sequential)]
        assert not np.array_equal(expected, sequential)
        assert levels[0] == pytest.approx(levels[1], rel=0.06, abs=1e-4)
    else:
        np.testing.assert_array_equal(expected, sequential)
