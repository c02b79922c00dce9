"""Converts plain command-line values without pydantic.

Typer validates every value, unset ones included, with pydantic. Importing it takes a fifth of a short `detect` run.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args, get_type_hints

import typer
from typer.core import TyperCommand

_CONVERTERS: dict[object, Callable[[Any], object]] = {str: str, list[str]: list, Path: Path, int: int, float: float}
_PRESENTATION_SETTINGS = {"default", "param_decls", "metavar", "help", "show_default"}


class PlainValueCommand(TyperCommand):
    """Leaves to Typer only the values that are invalid, have constraints or are of another type."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        annotations = get_type_hints(self.callback, include_extras=True)
        for parameter in self.params:
            converter = _get_converter(annotations.get(parameter.name or ""))
            vars(parameter)["process_value"] = partial(_process_value, parameter, converter, parameter.process_value)


def _get_converter(annotation: Any) -> Callable[[Any], object] | None:
    """Return the converter for `Annotated[TYPE | None, typer.Option(...)]` with no constraints, or None."""
    if len(getattr(annotation, "__metadata__", ())) != 1:
        return None
    value_type, settings = get_args(annotation)
    defaults = vars(typer.Argument() if isinstance(settings, typer.models.ArgumentInfo) else typer.Option())
    if any(value != defaults.get(name) for name, value in vars(settings).items() if name not in _PRESENTATION_SETTINGS):
        return None
    return next((convert for plain, convert in _CONVERTERS.items() if value_type in (plain, plain | None)), None)  # type: ignore[operator]


def _process_value(
    parameter: Any,
    converter: Callable[[Any], object] | None,
    process: Callable[[Any, Any], Any],
    context: Any,
    value: Any,
) -> Any:
    if value is None and not parameter.required and not parameter.callback:
        return None
    if converter and value not in (None, (), []):
        try:
            return converter(value)
        except ValueError:
            # Typer formats the error.
            pass
    return process(context, value)
