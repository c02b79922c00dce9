"""The formats of audio and video editors. Lambdas defer each format's import until it is used."""

from collections.abc import Callable

from fxplugins.formats.editors.edit_list import EditList, EditListWriter
from fxregistry.contract.components import LabelReader
from fxregistry.contract.results import Result
lazy from fxplugins.formats.editors.chapters import read_chapters, render_chapters
lazy from fxplugins.formats.editors.edl import read_edl, render_edl, render_resolve_markers
lazy from fxplugins.formats.editors.fcpxml import read_fcpxml, render_fcpxml
lazy from fxplugins.formats.editors.markers import render_audition, render_reaper
lazy from fxplugins.formats.editors.otio import read_otio, render_otio
lazy from fxplugins.formats.editors.premiere import read_premiere, render_premiere
lazy from fxplugins.formats.editors.sound_cues import read_sound_cues, render_sound_cues


def _create_writer(
    name: str,
    extension: str,
    render: Callable[[EditList], str],
    *,
    convert: Callable[[Result], EditList] = EditList.from_result,
    is_timeline: bool = False,
    links_media: bool = False,
    needs_events: bool = False,
) -> EditListWriter:
    return EditListWriter(
        name,
        extension,
        lambda result: render(convert(result)),
        render_edit_list=render,
        is_timeline=is_timeline,
        links_media=links_media,
        needs_events=needs_events,
    )


WRITERS = (
    _create_writer("youtube", "chapters.txt", lambda edits: render_chapters(edits)),
    _create_writer("vtt", "vtt", lambda edits: render_sound_cues(edits, "vtt"), needs_events=True),
    _create_writer("srt", "srt", lambda edits: render_sound_cues(edits, "srt"), needs_events=True),
    _create_writer("reaper", "reaper.csv", lambda edits: render_reaper(edits)),
    _create_writer("audition", "audition.csv", lambda edits: render_audition(edits)),
    _create_writer(
        "edl", "edl", lambda edits: render_edl(edits), convert=EditList.from_joined_events, is_timeline=True
    ),
    _create_writer("fcpxml", "fcpxml", lambda edits: render_fcpxml(edits), is_timeline=True, links_media=True),
    _create_writer("premiere", "xml", lambda edits: render_premiere(edits), is_timeline=True, links_media=True),
    _create_writer("otio", "otio", lambda edits: render_otio(edits), is_timeline=True, links_media=True),
    _create_writer("resolve-markers", "markers.edl", lambda edits: render_resolve_markers(edits), is_timeline=True),
)
READERS = (
    LabelReader("youtube", (".txt",), lambda path: read_chapters(path)),
    LabelReader("subtitles", (".srt", ".vtt"), lambda path: read_sound_cues(path)),
    LabelReader("edl", (".edl",), lambda path: read_edl(path)),
    LabelReader("fcpxml", (".fcpxml",), lambda path: read_fcpxml(path)),
    LabelReader("premiere", (".xml",), lambda path: read_premiere(path)),
    LabelReader("otio", (".otio",), lambda path: read_otio(path)),
)
