"""One HTML page, needing no network, to browse and play a recording's events and moments."""

import base64
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from fxplugins.formats.text import replace_control_characters
from fxplugins.media.container import get_source_name, is_pipe
from fxplugins.media.discovery import PREVIEW_STEM_SUFFIX
from fxplugins.media.export.preview import describe_playback_problem, write_preview
from fxplugins.media.properties import probe_file
from fxplugins.media.selection import AudioSelection
from fxplugins.moments.moment import Moment
from fxplugins.outputs import check_output, is_own_output, replace_output, write_text_output
from fxplugins.progress import Progress
from fxplugins.web.lanes import LAYER_COLOUR, encode_class_lanes, encode_layer_lanes, encode_level
from fxplugins.web.pages import read_assets, render_page
from fxregistry.contract.results import Model, Result
from fxregistry.storage.files import is_stream

_PAGE = "report"
_AUDIO_SUFFIX = ".opus"
_VIDEO_SUFFIX = ".mp4"


@dataclass(frozen=True)
class _ClassTotal:
    name: str
    colour: str
    event_count: int
    seconds: float
    per_minute: float
    fraction: float


def write_report(
    result: Result,
    moments: Sequence[Moment],
    path: str | os.PathLike[str],
    *,
    embed_audio: bool = False,
    progress: Progress | None = None,
) -> None:
    """Write the page. It plays `result.source` by its relative path or, with `embed_audio`, a copy of the audio.

    If browsers would not play the source as it was analysed, a preview is written beside the page and played.
    """
    path = Path(path)
    media_path = Path(result.source) if result.source and not is_pipe(result.source) else None
    check_output(path, [media_path] if media_path else [])
    audio = _encode_audio(result, progress) if embed_audio and result.duration else None
    if media_path:
        media_path = None if audio else _prepare_media(result, path, progress)
    ranked = sorted(moments, key=lambda moment: moment.rank)
    colours = {model.label: model.colour for model in result.models}
    data = {
        "duration": result.duration,
        "audio": audio,
        "media": {
            "name": media_path.name if media_path else "The recording",
            "byteCount": media_path.stat().st_size if media_path else None,
            "duration": result.duration,
        },
        "level": encode_level(result),
        "lanes": encode_layer_lanes(result) + encode_class_lanes(result, "attention"),
        "moments": [{"start": moment.start, "end": moment.end, "rank": moment.rank} for moment in ranked],
    }
    page = render_page(
        _PAGE,
        data,
        _get_data_url,
        result=result,
        title=Path(get_source_name(result.source)).name or "Recording",
        media_url=media_path and _get_relative_url(media_path, path),
        has_video=media_path and probe_file(media_path).video is not None,
        totals=[_compute_total(model, result) for model in result.models if model.role != "quiet"],
        rows=[(moment, _describe_moment(moment), colours.get(moment.label, LAYER_COLOUR)) for moment in ranked],
    )
    write_text_output(path, page)


def _get_data_url(module_name: str) -> str:
    return "data:text/javascript;base64," + base64.b64encode(read_assets(_PAGE, ".js")[module_name].encode()).decode()


def _get_relative_url(media_path: Path, page_path: Path) -> str:
    media_path = media_path.parent.resolve() / media_path.name
    page_directory = page_path.resolve().parent
    if media_path.drive != page_directory.drive:
        return media_path.as_uri()
    return quote(os.fsencode(media_path.relative_to(page_directory, walk_up=True).as_posix()))


def _encode_audio(result: Result, progress: Progress | None) -> str:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, f"audio{_AUDIO_SUFFIX}")
        write_preview(result.source, path, AudioSelection.from_settings(result.settings), progress=progress)
        return base64.b64encode(path.read_bytes()).decode()


def _prepare_media(result: Result, page_path: Path, progress: Progress | None) -> Path:
    """Return the recording if browsers play it as it was analysed, or else write a preview and return that."""
    selection = AudioSelection.from_settings(result.settings)
    problem = describe_playback_problem(result.source, selection)
    if problem is None or not result.duration or is_stream(page_path):
        return Path(result.source)
    suffix = _VIDEO_SUFFIX if probe_file(result.source).video else _AUDIO_SUFFIX
    path = page_path.with_name(page_path.stem + PREVIEW_STEM_SUFFIX + suffix)
    check_output(path, [result.source], media=True)
    status = Path(result.source).stat()
    tag = ascii((Path(result.source).resolve(), status.st_size, status.st_mtime_ns, selection.to_settings()))
    if not is_own_output(path, tag=tag):
        print(replace_control_characters(f"note: the report will play {path}, because {problem}"), file=sys.stderr)
        with replace_output(path, tag=tag) as temporary_path:
            write_preview(result.source, temporary_path, selection, progress=progress)
    return path


def _compute_total(model: Model, result: Result) -> _ClassTotal:
    durations = [event.duration for event in result.events if event.label == model.label]
    recording_seconds = result.duration or 1
    return _ClassTotal(
        name=model.display_name or model.label,
        colour=model.colour,
        event_count=len(durations),
        seconds=sum(durations),
        per_minute=60 * len(durations) / recording_seconds,
        fraction=sum(durations) / recording_seconds,
    )


def _describe_moment(moment: Moment) -> str:
    """Return the moment's title or its labels, with the stroke count of a rally."""
    labels = dict.fromkeys([moment.label, *(event.label for event in moment.events)])
    stroke_count = sum(event.values.get("strokes", 0) for event in moment.events)
    return (moment.title or ", ".join(labels)) + (f" ({stroke_count:.0f} strokes)" if stroke_count else "")
