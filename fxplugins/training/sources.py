"""Resolving the paths given to `train` into recordings, each with its role and its labels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from fxplugins.formats.reading import get_label_suffixes
from fxplugins.formats.review import REVIEW_SUFFIX
from fxplugins.formats.sidecars import RecordingLabels, pair_labels
from fxplugins.media.container import get_source_name, is_pipe
from fxplugins.media.discovery import find_inputs, find_media_files
from fxplugins.media.properties import probe_file
from fxplugins.times import format_time
from fxregistry.errors import UsageError
from fxregistry.registry import Registry

MAX_CLIP_SECONDS = 180
# Among labelled recordings, a longer file without labels has probably lost its label file.
MAX_CLIP_SECONDS_AMONG_LABELLED = 30
MAX_TOTAL_HOURS = 12

type Paths = Iterable[str | Path]


@dataclass(frozen=True)
class Source:
    """A media file, which is a clip, a labelled recording or background audio."""

    path: Path
    labels: RecordingLabels | None
    is_background: bool

    @property
    def is_clip(self) -> bool:
        return not self.labels and not self.is_background

    @property
    def review_path(self) -> Path | None:
        return self.labels.path if self.labels and self.labels.path.suffix.lower() == REVIEW_SUFFIX else None


def find_sources(examples: Paths, background: Paths, registry: Registry, warn: Callable[[str], None]) -> list[Source]:
    """Return the examples and then the background. Raise LabelError for label files that cannot be read or paired."""
    examples, background = list(examples), list(background)
    for name in filter(is_pipe, examples + background):
        raise UsageError(f"{get_source_name(name)}: `train` takes files and directories, not a pipe")
    label_suffixes = get_label_suffixes(registry)
    paths_by_role = {False: list(map(Path, examples)), True: list(map(Path, background))}
    roles = _assign_roles(paths_by_role, label_suffixes)
    sources = []
    for is_background, paths in paths_by_role.items():
        recordings = [path for path, role in roles.items() if role == is_background]
        label_paths = [path for path in paths if path.is_dir() or _is_label_file(path, label_suffixes)]
        pairing = pair_labels(recordings, registry, warn, label_paths=label_paths)
        if not is_background:
            pairing.check_unpaired()
            for message in pairing.unpaired.values():
                warn(message)
        sources += [Source(path, labels, is_background) for path, labels in pairing.labels.items()]
    return sources


def check_durations(sources: list[Source]) -> None:
    """Before any audio is decoded, refuse a clip that is too long, or too much audio in all."""
    has_labelled_examples = any(source.labels and not source.is_background for source in sources)
    max_clip_seconds = MAX_CLIP_SECONDS_AMONG_LABELLED if has_labelled_examples else MAX_CLIP_SECONDS
    total_seconds = 0.0
    # Only the reviewed part of a recording with a review file is decoded.
    for source in (source for source in sources if not source.review_path):
        seconds = probe_file(source.path).duration or 0
        total_seconds += seconds
        if source.is_clip and seconds > max_clip_seconds:
            raise UsageError(
                f"{source.path} lasts {format_time(seconds)} and has no label file beside it; label the sound in "
                f"{source.path.stem}.txt, cut it into clips of at most {max_clip_seconds} s, or pass it as --background"
            )
    if total_seconds > MAX_TOTAL_HOURS * 3600:
        raise UsageError(f"the audio lasts {format_time(total_seconds)} in all; the limit is {MAX_TOTAL_HOURS} hours")


def _is_label_file(path: Path, label_suffixes: set[str]) -> bool:
    return path.suffix.lower() in label_suffixes and path.is_file()


def _assign_roles(paths_by_role: dict[bool, list[Path]], label_suffixes: set[str]) -> dict[Path, bool]:
    """Map each media file to whether it is background. Of two arguments that contain it, the inner one decides."""
    claims: dict[Path, tuple[int, Path, bool]] = {}
    for is_background, arguments in paths_by_role.items():
        for argument in arguments:
            if _is_label_file(argument, label_suffixes) or _has_only_label_files(argument, label_suffixes):
                continue
            for path in (Path(each.source) for each in find_inputs([argument])):
                depth = len(path.relative_to(argument).parts)
                resolved = path.resolve()
                if resolved not in claims or depth <= claims[resolved][0]:
                    claims[resolved] = depth, path, is_background
    return {path: is_background for _, path, is_background in claims.values()}


def _has_only_label_files(path: Path, label_suffixes: set[str]) -> bool:
    has_label_files = any(_is_label_file(child, label_suffixes) for child in path.glob("*"))
    return has_label_files and not find_media_files(path)
