"""How often moments start inside a sentence, and the time that `--transcribe` saves. Whisper makes this slow."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.harness import FXPLUGINS, print_table, time_command
from fxplugins import Detector, find_moments, load_audio
from fxplugins.moments.speech import add_speech_class, separate_speech
from fxplugins.transcripts.transcript import Transcript
from fxplugins.transcripts.whisper import WhisperModel, transcribe_intervals

_SAMPLE_RATE = 16000
_HOUR_SECONDS = 3600
_TIMED_SECONDS = 300
# Whisper's word times are no more precise than this.
_TOLERANCE_SECONDS = 0.3
# Several leads give more starts than one, since the recordings are short.
_LEADS = (None, 3, 4, 5, 7, 8)


def list_english_recordings(directory: Path) -> list[Path]:
    """Return the `stage` recordings in English. Whisper's base model cannot transcribe the others."""
    return sorted([*directory.glob("stage_[ab]*.opus"), directory / "stage_c1.opus"])


def starts_inside_sentence(start: float, transcript: Transcript) -> bool:
    sentences = transcript.get_sentences(start, start)
    return any(each.start + _TOLERANCE_SECONDS < start < each.end - _TOLERANCE_SECONDS for each in sentences)


def classify_starts(paths: Sequence[Path]) -> Iterator[tuple[str, bool]]:
    """Yield the method, and whether the moment starts inside a sentence, for each that starts after 0:00."""
    detector, model = Detector(), WhisperModel(language="en")
    for path in paths:
        result, speech = separate_speech(add_speech_class(detector).detect(path), detector)
        transcript = transcribe_intervals(str(path), [(0, result.duration)], model)
        methods = {"pauses": (None, None), "pauses and speech": (speech, None), "transcript": (speech, transcript)}
        for name, (speech_curve, given_transcript) in methods.items():
            for lead in _LEADS:
                moments = find_moments(result, lead=lead, speech=speech_curve, transcript=given_transcript)
                yield from ((name, starts_inside_sentence(m.start, transcript)) for m in moments if m.start > 0)


def write_hour(paths: Sequence[Path], destination: Path) -> Path:
    """Write an hour of the recordings, shuffled anew for each repetition."""
    rng = np.random.default_rng(0)
    with soundfile.SoundFile(destination, "w", _SAMPLE_RATE, 1) as file:
        while file.frames < _HOUR_SECONDS * _SAMPLE_RATE:
            for index in rng.permutation(len(paths)):
                file.write(load_audio(paths[index], _SAMPLE_RATE)[: _HOUR_SECONDS * _SAMPLE_RATE - file.frames])
    return destination


def estimate_whole_transcription(hour: Path) -> float:
    """Return the seconds to transcribe `hour`, extrapolated from its start, without start-up and model loading."""
    model = WhisperModel()
    model.transcribe_samples(np.zeros(_SAMPLE_RATE, np.float32))
    start_time = time.perf_counter()
    transcribe_intervals(str(hour), [(0, _TIMED_SECONDS)], model)
    return (time.perf_counter() - start_time) * _HOUR_SECONDS / _TIMED_SECONDS


def run(data: Path, work: Path) -> None:
    paths = list_english_recordings(data / "stage")
    starts = list(classify_starts(paths))
    rows = []
    for method in dict(starts):
        flags = [is_inside for name, is_inside in starts if name == method]
        rows.append([method, f"{sum(flags)} of {len(flags)} ({np.mean(flags):.0%})"])
    print_table(["Cut by", "Moments that start inside a sentence"], rows)

    hour = write_hour(paths, work / "hour.wav")
    top_ten = time_command([FXPLUGINS, "highlights", hour, "--transcribe", "--top", "10"]).seconds
    whole = estimate_whole_transcription(hour)
    row = [f"{top_ten:.0f} s", f"{whole:.0f} s", f"{top_ten / whole:.2f}"]
    print_table(["An hour: highlights --transcribe --top 10", "All of it, extrapolated", "Ratio"], [row])
