"""Transcribing parts of a recording with a Whisper model."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

lazy import transformers

from fxplugins.formats.subtitles import TimedText
from fxplugins.frontends.hub.loading import load_network, load_pretrained, resolve_model
from fxplugins.intervals import Interval, sum_durations
from fxplugins.media.audio.loading import load_intervals
from fxplugins.media.selection import DEFAULT_SELECTION, AudioSelection
from fxplugins.transcripts.cache import WordCache
from fxplugins.transcripts.transcript import Transcript
from fxregistry.contract.arrays import Floats
from fxregistry.errors import UsageError

DEFAULT_MODEL = "openai/whisper-base"
_SAMPLE_RATE = 16000
# Longer intervals are transcribed in parts, so that memory stays flat.
_MAX_PART_SECONDS = 600.0
_MIN_PART_SECONDS = 0.1
# Whisper's alignment gives the pause or laugh before a sentence to its first word.
_MAX_FIRST_WORD_SECONDS = 1.0
_SENTENCE_MARKS = (".", "!", "?")
# On laughter and unknown languages Whisper can repeat a phrase until its window is full.
_NO_REPEAT_TOKEN_COUNT = 12


@dataclass(frozen=True)
class WhisperModel:
    """A hub name or a directory, loaded on first use. With no `language`, Whisper detects it."""

    name: str = DEFAULT_MODEL
    language: str | None = None

    def get_cache_key(self) -> list[object]:
        """Return what identifies the model without loading it or asking the hub."""
        directory = Path(self.name)
        if not directory.is_dir():
            return [self.name, self.language]
        weights = sorted(directory.glob("*.safetensors"))
        return [str(directory.resolve()), self.language, *(path.stat().st_mtime_ns for path in weights)]

    def transcribe_samples(self, samples: Floats) -> list[TimedText]:
        """Return the timed tokens of mono 16 kHz samples. A token that starts a word begins with a space."""
        options: dict[str, Any] = {"num_beams": 1, "no_repeat_ngram_size": _NO_REPEAT_TOKEN_COUNT}
        if self._pipeline.model.generation_config.is_multilingual:
            options |= {"task": "transcribe", "language": self.language}
        inputs = {"raw": samples, "sampling_rate": _SAMPLE_RATE}
        chunks = self._pipeline(inputs, return_timestamps="word", generate_kwargs=options)["chunks"]
        duration = len(samples) / _SAMPLE_RATE
        tokens: list[TimedText] = []
        for chunk in chunks:
            start, end = (duration if time is None else min(time, duration) for time in chunk["timestamp"])
            if not tokens or tokens[-1].text.endswith(_SENTENCE_MARKS):
                start = max(start, end - _MAX_FIRST_WORD_SECONDS)
            tokens.append(TimedText(start, max(start, end), chunk["text"]))
        return tokens

    @cached_property
    def _pipeline(self) -> Any:
        directory = resolve_model(self.name).directory
        if (model_type := load_pretrained("AutoConfig", directory).model_type) != "whisper":
            raise UsageError(f"{self.name} is a {model_type} model; transcription needs a Whisper model")
        network = load_network("AutoModelForSpeechSeq2Seq", directory)
        if not hasattr(network.generation_config, "alignment_heads"):
            raise UsageError(f"{self.name} gives no word times: its generation_config.json has no alignment_heads")
        self._check_language(network.generation_config)
        processor = load_pretrained("AutoProcessor", directory)
        return transformers.pipeline(
            "automatic-speech-recognition",
            model=network,
            tokenizer=processor.tokenizer,
            feature_extractor=processor.feature_extractor,
        )

    def _check_language(self, generation_config: Any) -> None:
        codes = [token.strip("<|>") for token in getattr(generation_config, "lang_to_id", None) or ["en"]]
        if self.language and self.language not in codes:
            raise UsageError(f"language must be one of {', '.join(sorted(codes))}, got {self.language!r}")


def transcribe_intervals(
    source: str,
    intervals: Sequence[Interval],
    model: WhisperModel,
    selection: AudioSelection = DEFAULT_SELECTION,
    *,
    progress: Callable[[float, float | None], None] | None = None,
) -> Transcript:
    """Return the transcript of sorted, disjoint `intervals` in seconds. The model loads only if one is not cached."""
    cache = WordCache.for_recording(Path(source), [*model.get_cache_key(), selection.to_settings()])
    parts = [part for interval in intervals for part in _split_interval(*interval)]
    tokens_by_part = {part: cache.read_tokens(part) for part in parts}
    missing = [part for part, tokens in tokens_by_part.items() if tokens is None]
    total_seconds = sum_durations(missing)
    done_seconds = 0.0
    for (start, end), samples in zip(missing, load_intervals(source, missing, _SAMPLE_RATE, selection), strict=True):
        # Whisper invents text for digital silence.
        relative = model.transcribe_samples(samples) if samples.any() else []
        tokens = [TimedText(round(t.start + start, 3), round(t.end + start, 3), t.text) for t in relative]
        cache.write_tokens((start, end), tokens)
        tokens_by_part[start, end] = tokens
        done_seconds += end - start
        if progress:
            progress(done_seconds, total_seconds)
    return Transcript.from_words(token for tokens in tokens_by_part.values() for token in tokens or ())


def _split_interval(start: float, end: float) -> Iterator[Interval]:
    if end - start >= _MIN_PART_SECONDS:
        count = math.ceil((end - start) / _MAX_PART_SECONDS)
        yield from pairwise(round(start + (end - start) * index / count, 3) for index in range(count + 1))
