"""Searches the recordings of a session for intervals that are similar to an example."""

from typing import Any

from fxplugins.progress import Progress
from fxplugins.search.query import find_similar
from fxplugins.web.review.recording import Recording
from fxplugins.web.review.session import Session

MATCH_COUNT = 50


def search_recordings(
    session: Session, example: Recording, start: float, end: float, progress: Progress
) -> dict[str, Any]:
    """Return the intervals of all recordings that are most similar to one of `example`, best first."""
    ids_by_path = {str(recording.path): recording.id for recording in session.recordings.values()}
    notes: list[str] = []
    matches = find_similar(
        list(ids_by_path),
        example.path,
        start,
        end,
        top=MATCH_COUNT,
        **session.selection.to_settings(),
        jobs=1,
        registry=session.detector.registry,
        progress=progress,
        warn=notes.append,
    )
    rows = [
        {"recordingId": ids_by_path[match.source], "start": match.start, "end": match.end, "similarity": match.score}
        for match in matches
    ]
    return {"matches": rows, "notes": notes}
