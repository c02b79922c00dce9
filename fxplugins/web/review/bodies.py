"""The JSON bodies of POST requests, and their validation."""

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.status import HTTP_400_BAD_REQUEST

from fxplugins.formats.label_intervals import IGNORED_SUFFIX
from fxplugins.formats.review import ItemId, ReviewedEvent, ReviewedMoment, TimedRecord
from fxplugins.web.review.log import Change
from fxregistry.contract.sound_classes import check_label
lazy from fxplugins.search.query import MAX_EXAMPLE_SECONDS


class ActionBody(msgspec.Struct):
    """Changes to a review file. Items that `train` or `highlights` would misread or reject are invalid."""

    changes: dict[ItemId, Change]

    def __post_init__(self) -> None:
        for change in self.changes.values():
            match change.after:
                case ReviewedEvent(label=label) if not label.strip() or label.strip().endswith(IGNORED_SUFFIX):
                    raise ValueError(f"label must not be blank or end in {IGNORED_SUFFIX!r}, got {label!r}")
                case ReviewedMoment(start=start, end=end) if end <= start:
                    raise ValueError(f"a moment's end must be > start, got start={start:g} and end={end:g}")


class SearchBody(TimedRecord, frozen=True):
    """The interval of the example."""

    def __post_init__(self) -> None:
        seconds = self.end - self.start
        if not 0 < seconds <= MAX_EXAMPLE_SECONDS:
            raise ValueError(f"the example's duration must be > 0 and <= {MAX_EXAMPLE_SECONDS} s, got {seconds:g} s")


class LabelBody(msgspec.Struct):
    label: str

    def __post_init__(self) -> None:
        check_label(self.label)


class ExportBody(msgspec.Struct):
    target: str


def create_bad_request_error(reason: object) -> HTTPException:
    return HTTPException(HTTP_400_BAD_REQUEST, f"Invalid request: {reason}")


async def decode_body[T](request: Request, body_type: type[T]) -> T:
    """Return the request's body as `body_type`, or raise an HTTPException with status 400."""
    try:
        return msgspec.json.decode(await request.body(), type=body_type)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise create_bad_request_error(error) from error
    except ClientDisconnect as error:
        raise create_bad_request_error("the client disconnected before the end of the body") from error
