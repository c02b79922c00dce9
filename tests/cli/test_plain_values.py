"""The conversion without pydantic, against Typer's own."""

from pathlib import Path
from typing import Annotated

import pytest
import typer
from typer.testing import CliRunner

from fxplugins.cli.plain_values import PlainValueCommand


def print_arguments(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...")],
    names: Annotated[list[str] | None, typer.Option("--name")] = None,
    seconds: Annotated[float, typer.Option(help="A duration.")] = 0,
    top: Annotated[int | None, typer.Option()] = None,
    jobs: Annotated[int | None, typer.Option(min=1)] = None,
    output: Annotated[Path | None, typer.Option("-o")] = None,
    source: Annotated[Path | None, typer.Option(exists=True)] = None,
    fast: bool = False,
):
    print(repr([inputs, names, seconds, top, jobs, output, source, fast]))


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "a",
        "a b --name x --name y --seconds 1e1 --top -3 --jobs 2 -o - --fast",
        "a --seconds nan",
        "a --seconds soon",
        "a --top 2.0",
        "a --top 2.5",
        "a --jobs 0",
        "a --source missing",
    ],
)
def test_values_and_errors_match_typer(arguments):
    outcomes = []
    for command_class in (None, PlainValueCommand):
        app = typer.Typer(rich_markup_mode=None)
        app.command(cls=command_class)(print_arguments)
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        outcomes.append((result.exit_code, result.output))
    assert outcomes[0] == outcomes[1]
