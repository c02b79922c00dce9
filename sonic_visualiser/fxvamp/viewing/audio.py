"""Provides audio that Sonic Visualiser can open, on the timeline of the analysis."""

import filecmp
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from fxplugins import MediaError, MediaProperties, Result, replace_atomically

type AudioCallback = Callable[[NDArray[np.floating], int], None]

# Media discovery skips files with this suffix.
_EXTRACTED_SUFFIX = ".sv.wav"
_INT16_SCALE = 1 << 15
_PCM_CODECS = {
    "pcm_u8",
    *(f"pcm_{sample_format}{order}" for sample_format in ("s16", "s24", "s32", "f32", "f64") for order in ("le", "be")),
}
# The container format and codecs that Sonic Visualiser reads on every platform, by suffix.
_SUPPORTED_FORMATS = {
    ".wav": ("wav", _PCM_CODECS),
    ".aif": ("aiff", _PCM_CODECS),
    ".aiff": ("aiff", _PCM_CODECS),
    ".flac": ("flac", {"flac"}),
    ".mp3": ("mp3", {"mp3"}),
    ".ogg": ("ogg", {"vorbis"}),
    ".opus": ("ogg", {"opus"}),
}


def can_open_directly(path: Path, properties: MediaProperties) -> bool:
    """Return whether Sonic Visualiser can open the file at `path`, which has `properties`."""
    format_name, codecs = _SUPPORTED_FORMATS.get(path.suffix.lower(), ("", set()))
    has_one_stream = len(properties.audio_tracks) == 1 and properties.video is None
    return has_one_stream and properties.format_name == format_name and properties.audio_tracks[0].codec in codecs


def extract_audio(session_path: Path, analyse: Callable[[AudioCallback], Result]) -> tuple[Result, Path]:
    """Write the audio that `analyse` passes to its callback as a 16-bit WAV file beside `session_path`.

    Returns the result and the file's path. An existing file is never replaced, because a saved session may refer to
    it, but one with identical contents is reused.
    """
    existing_paths = list(takewhile(Path.exists, _iter_audio_paths(session_path)))
    path = next(path for path in _iter_audio_paths(session_path) if not path.exists(follow_symlinks=False))
    with replace_atomically(path) as temporary_path, _open_wav_writer(temporary_path) as write_samples:
        result = analyse(write_samples)
        if not result.duration:
            raise MediaError(f"{result.source}: there is no audio to show")
    for existing_path in existing_paths:
        if filecmp.cmp(existing_path, path, shallow=False):
            path.unlink()
            return result, existing_path
    return result, path


def _iter_audio_paths(session_path: Path) -> Iterator[Path]:
    yield session_path.with_name(session_path.stem + _EXTRACTED_SUFFIX)
    for number in count(2):
        yield session_path.with_name(f"{session_path.stem}.{number}{_EXTRACTED_SUFFIX}")


@contextmanager
def _open_wav_writer(path: Path) -> Iterator[AudioCallback]:
    """Yield a function that appends mono samples. The first call sets the sample rate."""
    with av.open(str(path), "w", "wav", container_options={"rf64": "auto"}) as container:

        def write_samples(samples: NDArray[np.floating], sample_rate: int) -> None:
            if not container.streams.audio:
                container.add_stream("pcm_s16le", sample_rate, layout="mono")
                container.start_encoding()
            if len(samples):
                integers = np.rint(samples * _INT16_SCALE).clip(-_INT16_SCALE, _INT16_SCALE - 1).astype("<i2")
                packet = av.Packet(integers.tobytes())
                packet.stream = container.streams.audio[0]
                container.mux(packet)

        yield write_samples
