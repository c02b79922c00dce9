"""Options that `evaluate` and `tune` share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fxplugins.outputs import check_output
from fxregistry.errors import UsageError

CollarOption = Annotated[float, typer.Option(metavar="SECONDS", help="Unscored time around reference edges.")]
ToleranceOption = Annotated[float, typer.Option(metavar="SECONDS", help="Maximum distance of matched events.")]
FormatOption = Annotated[
    Literal["table", "json"] | None, typer.Option("--format", case_sensitive=False, help="[default: table]")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Short for --format json.")]
_REPORT_SUFFIXES = {".json": "json", ".txt": "table", "": "table"}


def choose_report_format(format_name: str | None, is_json: bool, output: Path | None) -> str:
    """Check `output`, and return the named format or the one that its suffix implies."""
    check_output(output)
    if is_json:
        return "json"
    if format_name:
        return format_name
    if (suffix := output.suffix.lower() if output else "") not in _REPORT_SUFFIXES:
        raise UsageError(f"{output}: a report is a table (.txt) or JSON (.json); use one of those, or --format")
    return _REPORT_SUFFIXES[suffix]
