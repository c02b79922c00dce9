"""The result does not depend on block sizes, on workers or on length."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

from fxplugins import Detector, detect
from fxplugins.media.audio.mono import MonoResampler
from helpers.commands import FXPLUGINS, ROOT, assert_same_events, run_command, run_ffmpeg


def split_randomly(samples, seed):
    """Split at random, from single samples and empty blocks up to seconds."""
    rng = np.random.default_rng(seed)
    cuts = np.cumsum((10 ** rng.uniform(-0.3, rng.uniform(4.5, 5.5), 5000)).astype(int))
    return np.split(samples, cuts[cuts < samples.shape[-1]], axis=-1)


@pytest.fixture(scope="module")
def stereo(samples):
    """At 44.1 kHz, with a right channel that is inverted every few seconds."""
    left = soxr.resample(samples, 16000, 44100)
    return np.stack([left, 0.8 * left * np.sign(np.sin(np.arange(len(left)) / 50000 + 1))], dtype=np.float32)


@pytest.fixture(autouse=True)
def install_classic_pack(home):
    """The bundled classic pack finds no events in the synthetic audio, and this adapted one does."""
    shutil.copytree(ROOT / "tests/golden/fixtures/home/plugins/golden-classic", home / "plugins/golden-classic")


@pytest.mark.parametrize("seed", range(6))
def test_mono_samples_do_not_depend_on_block_size(stereo, seed):
    def convert_blocks(parts):
        mono = MonoResampler(16000)
        return np.concatenate([*(mono.push(part, 44100) for part in parts), mono.finish()])

    np.testing.assert_array_equal(convert_blocks(split_randomly(stereo, seed)), convert_blocks([stereo]))


@pytest.mark.parametrize(("pack", "live"), [("highlights", True), ("highlights", False), ("golden-classic", False)])
@pytest.mark.parametrize("seed", range(2))
def test_result_does_not_depend_on_block_size(stereo, pack, live, seed):
    detector = Detector(pack)
    whole = detector.detect(stereo, rate=44100)
    with detector.stream(44100, live=live) as stream:
        # The first block shows which axis holds the channels.
        parts = [stereo[:, :10], *split_randomly(stereo[:, 10:], seed)]
        changes = [change for part in parts for change in stream.push(part)] + stream.finish()
    assert [(e.start, e.end, e.label) for e in stream.result.events] == [
        (e.start, e.end, e.label) for e in whole.events
    ]
    assert whole.events
    assert sorted(change.event for change in changes if change.kind == "end") == list(stream.result.events)
    for actual, expected in zip(stream.result.curves, whole.curves, strict=True):
        np.testing.assert_allclose(actual.values, expected.values, atol=1e-3)


def test_caller_may_reuse_its_buffer(samples):
    buffer = np.empty(16000, np.float32)
    with Detector().stream(16000, live=False) as stream:
        for second in samples.reshape(-1, 16000):
            buffer[:] = second
            stream.push(buffer)
    assert_same_events(stream.result.events, detect(samples, rate=16000).events)


@pytest.mark.parametrize("pack", ["highlights", "golden-classic"])
def test_result_does_not_depend_on_workers(samples, write_audio, pack):
    path = write_audio(np.tile(samples, 13), "long.flac", subtype="PCM_16")
    expected, *others = (Detector(pack, workers=workers).detect(path) for workers in (1, 2, 4))
    assert len(expected.events) >= 26
    for other in others:
        assert other.events == expected.events
        for actual, curve in zip(other.curves, expected.curves, strict=True):
            np.testing.assert_array_equal(actual.values, curve.values)


def test_file_batch_and_pipe_agree(wav, tmp_path):
    path = run_ffmpeg("-i", wav, "-ar", 44100, tmp_path / "x.mp3")
    expected = run_command("detect", path, "--format", "csv").stdout
    assert "applause" in expected
    assert (
        run_command("detect", "-", "--format", "csv", input=path.read_bytes(), text=False).stdout.decode() == expected
    )
    run_command("detect", path, wav, "--format", "csv", "--out-dir", tmp_path / "out")
    assert (tmp_path / "out/x.csv").read_text() == expected


# A separate process, because a child's peak starts from its parent's.
PEAK_MEMORY_SCRIPT = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); print(resource.getrusage(-1).ru_maxrss)"
)


def test_memory_is_flat_with_length(samples, tmp_path):
    def measure_peak_megabytes(minutes):
        with soundfile.SoundFile(tmp_path / "long.wav", "w", 16000, 1) as file:
            for _ in range(2 * minutes):
                file.write(samples)
        command = [FXPLUGINS, "detect", file.name, "--format", "json", "-o", tmp_path / "out.json"]
        megabytes = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_SCRIPT, *command])) / 1024
        assert json.loads((tmp_path / "out.json").read_text())["duration"] == 60 * minutes
        return megabytes

    # Keeping the extra samples would take 134 MB.
    assert measure_peak_megabytes(50) < min(measure_peak_megabytes(15) + 40, 250)
