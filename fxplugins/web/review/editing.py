"""Suggests moments, and exports those that the review file keeps."""

from typing import Literal

from fxplugins.formats.editors.edit_list import EditListWriter
from fxplugins.formats.review import MAX_LABEL_LENGTH, MAX_TITLE_LENGTH, ReviewedMoment
from fxplugins.moments.corrections import Corrections
from fxplugins.moments.export import export_moments
from fxplugins.moments.lists import attach_events, clamp_moments
from fxplugins.moments.moment import Moment
from fxplugins.moments.ranking import find_moments
from fxplugins.progress import Progress
from fxplugins.web.review.recording import Recording
from fxplugins.web.review.session import Analysis, Session
from fxregistry.contract.components import Writer
from fxregistry.errors import UsageError
from fxregistry.registry import Registry


def list_export_targets(registry: Registry) -> dict[str, str]:
    """Return the title of each export target by its name: media, then timelines, then markers and the CSV list."""
    writers = [writer for writer in registry.writers.values() if isinstance(writer, EditListWriter)]
    titles = {"reel": "Reel", "clips": "Clips"}
    for writer in sorted(writers, key=lambda writer: not writer.is_timeline):
        titles[writer.name] = f"{'Timeline' if writer.is_timeline else 'Markers'}: {writer.name}"
    return titles | {"csv": "List: csv"}


def suggest_moments(session: Session, recording: Recording, progress: Progress) -> list[ReviewedMoment]:
    """Return the best moments in order of time, ranked from the detections as the verdicts correct them."""
    result, speech = _correct_analysis(session, recording, progress)
    moments = find_moments(result, transcript=recording.transcript, speech=speech)
    return [
        ReviewedMoment(m.start, m.end, m.label[:MAX_LABEL_LENGTH], position, m.title[:MAX_TITLE_LENGTH], m.score)
        for position, m in enumerate(moments)
    ]


def export_edit(session: Session, recording: Recording, target: str, progress: Progress) -> str:
    """Write the review file's kept moments to the output directory, and return a message that names the path.

    `target` is a key of `list_export_targets`.
    """
    kept = recording.log.read_snapshot()[1].moments
    if not kept:
        raise UsageError("no moment is kept, so there is nothing to export")
    result = _correct_analysis(session, recording, lambda *_: progress(0, None)).result
    moments = [Moment(m.start, m.end, m.label, rank, m.score, title=m.title) for rank, m in enumerate(kept, 1)]
    moments = attach_events(clamp_moments(moments, result.duration, recording.log.path), result)
    # The suffix stays in the directory's name, because show.mp4 and show.wav may both be inputs.
    source = recording.relative_path
    directory = session.output_directory / source.parent / (source.stem + source.suffix.replace(".", "-"))
    destination: Writer | Literal["reel", "clips"]
    if target == "clips":
        destination, path = "clips", directory / "clips"
    elif target == "reel":
        destination, path = "reel", directory / ("reel.mp4" if recording.properties.video else "reel.m4a")
    else:
        destination = session.detector.registry.writers[target]
        path = directory / f"moments.{destination.extension}"
    export_moments(result, moments, path, destination, transcript=recording.transcript, progress=progress)
    return f"Exported to {path}"


def _correct_analysis(session: Session, recording: Recording, progress: Progress) -> Analysis:
    """Return the analysis as `highlights --events` corrects it, if there are any verdicts."""
    analysis = session.analyse_recording(recording, progress)
    _, review = recording.log.read_snapshot()
    if not (review.events or review.ranges):
        return analysis
    corrections = Corrections(recording.log.path, review.get_accepted_events(), review)
    return Analysis(corrections.apply(analysis.result, session.detector.registry), analysis.speech)
