"""Errors that the command line prints as one line, without a traceback."""

from collections.abc import Callable, Collection
from functools import partial
lazy import inspect
lazy from difflib import SequenceMatcher

_MAX_LISTED_CHOICES = 40
_SUGGESTION_COUNT = 5
_MAX_MESSAGE_LENGTH = 400


class FxError(Exception):
    """The base class of every error that names a cause the user can act on."""


class PluginError(FxError, ValueError):
    """A plugin is malformed or does not fit its pack."""


class MediaError(FxError, ValueError):
    """An input holds no audio that can be read."""


class LabelError(FxError, ValueError):
    """A label file cannot be read, or is ambiguous."""


class UsageError(FxError, ValueError):
    """A name or an option cannot be used as given."""


def format_error(error: BaseException) -> str:
    """Return a one-line description of `error`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, FxError):
        return str(error)
    # Libraries quote whole arrays in their messages.
    message = str(error) if len(str(error)) <= _MAX_MESSAGE_LENGTH else f"{str(error)[:_MAX_MESSAGE_LENGTH]}..."
    return f"{type(error).__name__}: {message}"


def format_choices(name: str, choices: Collection[str]) -> str:
    """Return a hint for the unknown `name`: all of `choices` if they are few, or else the most similar."""
    if len(choices) <= _MAX_LISTED_CHOICES:
        return f"choose from {', '.join(choices) or 'none installed'}"
    query = name.rpartition("/")[2].casefold()
    similarity = {
        choice: (query in label, SequenceMatcher(None, query, label).ratio())
        for choice in choices
        for label in [choice.rpartition("/")[2].casefold()]
    }
    closest = sorted(choices, key=similarity.__getitem__, reverse=True)[:_SUGGESTION_COUNT]
    return f"the closest of {len(choices)} are {', '.join(map(repr, closest))}"


def locate_function(function: Callable[..., object]) -> str:
    """Return `FILE, line N` for the definition of a function, a method, a partial or a callable object."""
    while isinstance(function, partial):
        function = function.func
    code = getattr(inspect.unwrap(function), "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else repr(function)
