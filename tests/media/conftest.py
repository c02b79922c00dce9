import demo
import pytest
import soundfile

from helpers.media import DURATION_SECONDS


@pytest.fixture(scope="session")
def clip(samples):
    """Samples with one round of applause."""
    return samples[: DURATION_SECONDS * demo.RATE]


@pytest.fixture
def write_audio(tmp_path):
    def write_samples(samples, name="in.wav", rate=demo.RATE, subtype="FLOAT"):
        soundfile.write(tmp_path / name, samples, rate, subtype)
        return tmp_path / name

    return write_samples


@pytest.fixture
def source(clip, write_audio):
    return write_audio(clip, "source.wav", subtype="PCM_16")
