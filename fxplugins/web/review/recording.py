"""One input of a review: its review file, its transcript, and the renditions that a browser can play."""

import hashlib
import os
import threading
import time
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from fxplugins.formats.review import FORMAT_NAME, FORMAT_VERSION, Header, get_review_path
from fxplugins.formats.text import replace_control_characters
from fxplugins.media.audio.decoding import open_media
from fxplugins.media.audio.loading import measure_duration
from fxplugins.media.export.preview import describe_playback_problem, write_preview
from fxplugins.media.properties import MediaProperties, probe_file
from fxplugins.media.selection import AudioSelection
from fxplugins.progress import Progress
from fxplugins.transcripts.reading import read_transcript
from fxplugins.transcripts.transcript import Transcript
from fxplugins.version import VERSION
from fxplugins.web.review.log import ReviewLog
from fxregistry.errors import FxError, format_error

PREVIEW_SUFFIXES = {"video": ".mp4", "audio": ".flac"}
MAX_PREVIEW_CACHE_BYTES = 4 << 30
_TRANSCRIPT_SUFFIXES = (".srt", ".vtt")
_DIGEST_LENGTH = 16


class Recording:
    """An input file. `id` depends only on `path`, so it is the same after a restart.

    `relative_path` starts at the inputs' common directory, and `name` is its printable form.
    """

    def __init__(
        self,
        path: Path,
        relative_path: Path,
        *,
        selection: AudioSelection,
        labels: tuple[str, ...],
        cache_directory: Path,
        transcript: Transcript | None = None,
    ) -> None:
        self.path = path
        self.relative_path = relative_path
        # Bytes that are not UTF-8 are escaped, so that names in a legacy encoding stay distinct.
        self.name = replace_control_characters(os.fsencode(relative_path.as_posix()).decode(errors="backslashreplace"))
        self.selection = selection
        self.id = _compute_digest(os.fspath(path))
        self.log = ReviewLog(get_review_path(path), cache_directory / "locks" / self.id, self._create_header)
        self.analysis_lock = threading.Lock()
        self.analysed_duration: float | None = None
        self._labels = labels
        self._given_transcript = transcript
        self._preview_directory = cache_directory / "previews"
        self._preview_locks = {rendition: threading.Lock() for rendition in PREVIEW_SUFFIXES}
        self._notes: list[str] = []

    @cached_property
    def properties(self) -> MediaProperties:
        return probe_file(self.path)

    @cached_property
    def transcript(self) -> Transcript | None:
        """The transcript that was given, or else subtitles beside the recording with the same stem."""
        paths = [path for path in map(self.path.with_suffix, _TRANSCRIPT_SUFFIXES) if path.is_file()]
        if self._given_transcript or not paths:
            return self._given_transcript
        try:
            return read_transcript(paths[0])
        except (FxError, OSError) as error:
            self._notes.append(f"The transcript was not read: {format_error(error)}")
            return None

    def check_decodable(self) -> None:
        """Raise an FxError if the selected audio cannot be opened."""
        with open_media(self.path, self.selection):
            pass

    def describe(self) -> dict[str, Any]:
        """Return what the page needs before the analysis. `renditions` are in order of preference."""
        self.check_decodable()
        has_video = self.properties.video is not None
        renditions = ["video", "audio"] if has_video else ["audio"]
        if describe_playback_problem(self.path, self.selection) is None:
            renditions.insert(0, "original")
        return {
            "id": self.id,
            "name": self.name,
            "duration": self.properties.duration or 0,
            "hasVideo": has_video,
            "hasVideoPreview": self.get_rendition_path("video").exists(),
            "renditions": renditions,
            "reviewPath": str(self.log.path),
            "transcript": [asdict(sentence) for sentence in self.transcript.sentences] if self.transcript else [],
            "notes": self._notes,
        }

    def compute_content_key(self) -> str:
        """Return a cache key that changes with the file, the selected audio and the version of fxplugins."""
        status = self.path.stat()
        return _compute_digest((self.id, status.st_size, status.st_mtime_ns, self.selection.to_settings(), VERSION))

    def get_rendition_path(self, rendition: str) -> Path:
        """Return the recording for "original", or else where its preview is cached."""
        if rendition == "original":
            return self.path
        return self._preview_directory / (self.compute_content_key() + PREVIEW_SUFFIXES[rendition])

    def prepare_rendition(self, rendition: str, progress: Progress) -> None:
        """Write a preview unless it is cached, and evict the least recently used ones over the cache's limit."""
        if rendition == "original":
            return
        path = self.get_rendition_path(rendition)
        with self._preview_locks[rendition]:
            if not path.exists():
                write_preview(self.path, path, self.selection, progress=progress)
            # The modification time is kept, since a browser that is playing the file would see it as replaced.
            os.utime(path, (time.time(), path.stat().st_mtime))
        evict_previews(self._preview_directory, MAX_PREVIEW_CACHE_BYTES)

    def _create_header(self) -> Header:
        # Readers ignore unreviewed time up to this duration, so it must not be a container's estimate.
        duration = self.analysed_duration or measure_duration(self.path, self.selection)
        return Header(FORMAT_NAME, FORMAT_VERSION, replace_control_characters(self.path.name), duration, self._labels)


def evict_previews(directory: Path, max_bytes: int) -> None:
    """Delete the least recently accessed previews over `max_bytes`. The two most recent ones always stay."""
    statuses = {path: path.stat() for suffix in PREVIEW_SUFFIXES.values() for path in directory.glob(f"[!.]*{suffix}")}
    total_bytes = 0
    for index, path in enumerate(sorted(statuses, key=lambda path: -statuses[path].st_atime)):
        total_bytes += statuses[path].st_size
        if index >= len(PREVIEW_SUFFIXES) and total_bytes > max_bytes:
            path.unlink(missing_ok=True)


def _compute_digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:_DIGEST_LENGTH]
