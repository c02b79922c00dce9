"""Finding the media files among the paths that a user names."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fxregistry.errors import UsageError

MEDIA_SUFFIXES = frozenset(
    f".{name}"
    for name in (  # noqa: SIM905
        "3gp aac ac3 aif aifc aiff amr ape asf au avi bwf caf dts dv eac3 flac flv m2ts m4a m4b m4v mka mkv mov mp2 "
        "mp3 mp4 mpeg mpg mts mxf oga ogg ogv opus ra rf64 rm spx ts tta vob w64 wav wave weba webm wma wmv wv"
    ).split()
)
# The audio that `view` extracts beside a session is a copy of a recording.
SESSION_AUDIO_SUFFIX = ".sv.wav"
# So is the preview beside a report, whose stem ends in this.
PREVIEW_STEM_SUFFIX = ".fxpreview"


@dataclass(frozen=True)
class Input:
    """A file as the user named it, and its path relative to the directory in which it was found."""

    source: str
    relative: Path


def find_media_files(directory: Path) -> list[Path]:
    """Return the media files at any depth, omitting hidden files and our own copies of recordings.

    A directory that cannot be listed is returned as if it were a file, so that reading it fails with the cause.
    """
    paths: list[Path] = []
    visited = set()
    entries = directory.walk(on_error=lambda error: paths.append(Path(error.filename)), follow_symlinks=True)
    for parent, directory_names, file_names in entries:
        # A symbolic link may form a cycle.
        if (resolved := parent.resolve()) in visited:
            directory_names.clear()
            continue
        visited.add(resolved)
        directory_names[:] = sorted(name for name in directory_names if not name.startswith("."))
        paths.extend(filter(_is_recording, (parent / name for name in file_names)))
    return sorted(paths)


def _is_recording(path: Path) -> bool:
    if path.name.startswith(".") or path.suffix.lower() not in MEDIA_SUFFIXES:
        return False
    is_derived = path.name.endswith(SESSION_AUDIO_SUFFIX) or path.stem.endswith(PREVIEW_STEM_SUFFIX)
    return not is_derived and not path.is_fifo()


def find_inputs(names: Iterable[str | Path]) -> list[Input]:
    """Expand directories. A named file is included whatever its suffix, and each file only once."""
    inputs: dict[Path, Input] = {}
    for name in names:
        path = Path(name)
        if name == "-" or not path.is_dir():
            inputs.setdefault(path.absolute(), Input(str(name), Path("stdin" if name == "-" else path.name)))
        elif files := find_media_files(path):
            for file in files:
                inputs.setdefault(file.absolute(), Input(str(file), file.relative_to(path)))
        else:
            raise UsageError(f"{name}: the directory holds no audio or video files")
    return list(inputs.values())
