"""The routes of the review server. A request names a recording by its id, never by a path."""

import json
import mimetypes
import secrets
from collections.abc import Mapping
from typing import Any

import msgspec
from starlette import status
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from fxplugins.formats.limits import MAX_SECONDS
from fxplugins.formats.review import MAX_LABEL_LENGTH, MAX_TITLE_LENGTH
from fxplugins.progress import Progress
from fxplugins.web.lanes import encode_class_lanes, encode_level
from fxplugins.web.pages import read_assets, render_page
from fxplugins.web.review.bodies import (
    ActionBody,
    ExportBody,
    LabelBody,
    SearchBody,
    create_bad_request_error,
    decode_body,
)
from fxplugins.web.review.jobs import report_error, stream_job
from fxplugins.web.review.log import ConflictError
from fxplugins.web.review.recording import PREVIEW_SUFFIXES, Recording
from fxplugins.web.review.security import AccessMiddleware, create_page_policy
from fxplugins.web.review.session import Session
from fxplugins.web.review.tiles import TILE_SECONDS, compute_tile, get_frequency_ticks
from fxregistry.errors import FxError, format_choices
lazy from fxplugins.web.review.editing import export_edit, list_export_targets, suggest_moments
lazy from fxplugins.web.review.search import search_recordings
lazy from fxplugins.web.review.training import count_verdicts, install_trained_class, train_class

MAX_REQUEST_BYTES = 4 << 20
_PAGE = "review"
_RENDITIONS = {name: name for name in ("original", *PREVIEW_SUFFIXES)}


def create_app(session: Session, token: str) -> ASGIApp:
    """Return the application that serves `session` to requests that carry `token`."""
    handlers = dict.fromkeys((FxError, OSError, Exception), _handle_error)
    app = Starlette(routes=create_routes(), exception_handlers=handlers, max_body_size=MAX_REQUEST_BYTES)
    app.router.redirect_slashes = False
    app.state.session = session
    return AccessMiddleware(app, token)


def create_routes() -> list[Route]:
    """Return every route. A malformed request gets a 4xx status before any job starts."""
    recording_path = "/api/recordings/{recording_id}"
    return [
        Route("/", _get_page),
        Route("/static/{name:path}", _get_module),
        Route(recording_path, _get_recording),
        Route(f"{recording_path}/review", _get_review),
        Route(f"{recording_path}/review", _post_action, methods=["POST"]),
        Route(f"{recording_path}/renditions/{{rendition}}", _get_rendition),
        Route(f"{recording_path}/renditions/{{rendition}}", _post_rendition, methods=["POST"]),
        Route(f"{recording_path}/tiles/{{index}}", _get_tile),
        Route(f"{recording_path}/analysis", _post_analysis, methods=["POST"]),
        Route(f"{recording_path}/search", _post_search, methods=["POST"]),
        Route(f"{recording_path}/suggestions", _post_suggestions, methods=["POST"]),
        Route(f"{recording_path}/export", _post_export, methods=["POST"]),
        Route("/api/verdict-counts", _get_verdict_counts),
        Route("/api/training", _post_training, methods=["POST"]),
        Route("/api/installation", _post_installation, methods=["POST"]),
    ]


def _handle_error(_: Request, error: Exception) -> Response:
    """Return status 409 for a conflict, or else 500, as for a full disk. The page resends an action after 500."""
    is_conflict = isinstance(error, ConflictError)
    status_code = status.HTTP_409_CONFLICT if is_conflict else status.HTTP_500_INTERNAL_SERVER_ERROR
    return PlainTextResponse(report_error(error).encode(errors="replace"), status_code)


def _get_session(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


def _resolve_path_parameter[T](known: Mapping[str, T], request: Request, parameter: str) -> T:
    if request.path_params[parameter] not in known:
        raise HTTPException(status.HTTP_404_NOT_FOUND, f"Unknown {parameter}.")
    return known[request.path_params[parameter]]


def _find_recording(request: Request) -> Recording:
    return _resolve_path_parameter(_get_session(request).recordings, request, "recording_id")


def _find_rendition(request: Request) -> str:
    return _resolve_path_parameter(_RENDITIONS, request, "rendition")


def _create_json_response(content: Any) -> Response:
    # Unlike JSONResponse, this escapes the surrogates of file names that are not UTF-8.
    return Response(json.dumps(content, separators=(",", ":")), media_type="application/json")


def _get_page(request: Request) -> Response:
    session = _get_session(request)
    nonce = secrets.token_urlsafe()
    data = {
        "classes": [{"label": model.label, "colour": model.colour} for model in session.detector.models],
        "tileSeconds": TILE_SECONDS,
        "frequencyTicks": get_frequency_ticks(),
    }
    page = render_page(
        _PAGE,
        data,
        lambda name: f"/static/{name}?token={request.query_params['token']}",
        nonce=nonce,
        recordings=session.recordings.values(),
        export_targets=list_export_targets(session.detector.registry),
        max_label_length=MAX_LABEL_LENGTH,
        max_title_length=MAX_TITLE_LENGTH,
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": create_page_policy(nonce)})


def _get_module(request: Request) -> Response:
    return Response(_resolve_path_parameter(read_assets(_PAGE, ".js"), request, "name"), media_type="text/javascript")


def _get_recording(request: Request) -> Response:
    return _create_json_response(_find_recording(request).describe())


def _get_review(request: Request) -> Response:
    """Return the revision, and the items unless the `revision` parameter shows that the client has them."""
    revision, review = _find_recording(request).log.read_snapshot()
    is_current = revision == request.query_params.get("revision")
    items = None if is_current else msgspec.to_builtins(review.items)
    return _create_json_response({"revision": revision, "items": items})


async def _post_action(request: Request) -> Response:
    log = _find_recording(request).log
    action = await decode_body(request, ActionBody)
    previous_revision, revision = await run_in_threadpool(log.append_action, action.changes)
    if previous_revision == request.query_params.get("revision"):
        return _create_json_response({"revision": revision, "items": None})
    return await run_in_threadpool(_get_review, request)


def _get_rendition(request: Request) -> Response:
    path = _find_recording(request).get_rendition_path(_find_rendition(request))
    if not path.is_file():
        raise HTTPException(status.HTTP_404_NOT_FOUND, "This rendition does not exist.")
    media_type = mimetypes.guess_file_type(path)[0] or ""
    is_media_type = media_type.startswith(("audio/", "video/"))
    return FileResponse(path, media_type=media_type if is_media_type else "application/octet-stream")


def _post_rendition(request: Request) -> Response:
    recording, rendition = _find_recording(request), _find_rendition(request)
    return stream_job(lambda progress: recording.prepare_rendition(rendition, progress))


def _get_tile(request: Request) -> Response:
    recording = _find_recording(request)
    try:
        index = range(MAX_SECONDS // TILE_SECONDS).index(int(request.path_params["index"]))
    except ValueError:
        raise HTTPException(status.HTTP_404_NOT_FOUND, "Unknown tile index.") from None
    return _create_json_response(compute_tile(recording.path, recording.selection, index))


def _post_analysis(request: Request) -> Response:
    session, recording = _get_session(request), _find_recording(request)

    def analyse_recording(progress: Progress) -> dict[str, Any]:
        result = session.analyse_recording(recording, progress).result
        return {
            "duration": result.duration,
            "lanes": encode_class_lanes(result, "confidence"),
            "level": encode_level(result),
            "notes": [*result.notes, *result.failures],
        }

    return stream_job(analyse_recording)


async def _post_search(request: Request) -> Response:
    session, recording = _get_session(request), _find_recording(request)
    query = await decode_body(request, SearchBody)
    return stream_job(lambda progress: search_recordings(session, recording, query.start, query.end, progress))


def _post_suggestions(request: Request) -> Response:
    session, recording = _get_session(request), _find_recording(request)
    return stream_job(lambda progress: msgspec.to_builtins(suggest_moments(session, recording, progress)))


async def _post_export(request: Request) -> Response:
    session, recording = _get_session(request), _find_recording(request)
    target = (await decode_body(request, ExportBody)).target
    if target not in (targets := list_export_targets(session.detector.registry)):
        raise create_bad_request_error(f"unknown export target; {format_choices(target, targets)}")
    return stream_job(lambda progress: export_edit(session, recording, target, progress))


def _get_verdict_counts(request: Request) -> Response:
    if "label" not in request.query_params:
        raise create_bad_request_error("the query parameter `label` is missing")
    return _create_json_response(count_verdicts(_get_session(request), request.query_params["label"]))


async def _post_training(request: Request) -> Response:
    label = (await decode_body(request, LabelBody)).label
    return stream_job(lambda _: train_class(_get_session(request), label))


async def _post_installation(request: Request) -> Response:
    label = (await decode_body(request, LabelBody)).label
    session = _get_session(request)
    if label not in session.trained_classes:
        raise create_bad_request_error(f"{label!r} has not been trained in this session")
    return stream_job(lambda _: install_trained_class(session, label))
