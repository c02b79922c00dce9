import os

import numpy as np
import pytest
import soundfile

from fxplugins import AudioSelection, UsageError
from fxplugins.formats.subtitles import TimedText
from fxplugins.transcripts.whisper import WhisperModel, transcribe_intervals


@pytest.fixture
def transcribed_seconds(monkeypatch):
    """Replace the network with one that returns a sentence for each second, and record the duration of each call."""
    durations = []

    def transcribe_samples(_, samples):
        durations.append(len(samples) / 16000)
        return [TimedText(time, time + 0.5, " Yes.") for time in range(int(durations[-1]))]

    monkeypatch.setattr(WhisperModel, "transcribe_samples", transcribe_samples)
    return durations


@pytest.fixture
def recording(tmp_path):
    soundfile.write(tmp_path / "show.wav", np.repeat([0.1, 0], 30 * 8000), 8000)
    return str(tmp_path / "show.wav")


def test_only_the_intervals_are_transcribed_on_the_timeline_of_the_recording(recording, transcribed_seconds):
    transcript = transcribe_intervals(recording, [(2, 4), (20, 21), (40, 50)], WhisperModel())
    assert transcribed_seconds == [2, 1]
    assert [sentence.start for sentence in transcript.sentences] == [2, 3, 20]


def test_a_covered_interval_is_read_from_the_cache(recording, transcribed_seconds):
    transcribe_intervals(recording, [(2, 12)], WhisperModel())
    transcript = transcribe_intervals(recording, [(4, 6)], WhisperModel())
    assert transcribed_seconds == [10]
    assert [word.start for word in transcript.words] == [4, 5]


@pytest.mark.parametrize("content", [b"[{", b'[{"start": 2, "end": 3, "text": "\xff"}]'])
def test_the_cache_misses_for_another_model_selection_or_file_and_for_a_corrupt_entry(
    recording, transcribed_seconds, home, content
):
    transcribe_intervals(recording, [(2, 3)], WhisperModel())
    [entry] = home.glob("cache/transcripts/*/*.json")
    entry.write_bytes(content)
    transcribe_intervals(recording, [(2, 3)], WhisperModel())
    transcribe_intervals(recording, [(2, 3)], WhisperModel(language="fr"))
    transcribe_intervals(recording, [(2, 3)], WhisperModel(), AudioSelection(channels=(1,)))
    os.utime(recording, (0, 0))
    transcribe_intervals(recording, [(2, 3)], WhisperModel())
    assert len(transcribed_seconds) == 5


def test_a_directory_with_another_model_type_is_refused(recording, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(UsageError, match="is a bert model; transcription needs a Whisper model"):
        transcribe_intervals(recording, [(2, 3)], WhisperModel(str(tmp_path)))
