"""Start-up: short commands as whole processes, beside the peer and beside importing the dependencies alone."""

import sys
from pathlib import Path

from benchmarks.harness import (
    FXPLUGINS,
    PEER_VARIABLE,
    THREADED_PEER_VARIABLE,
    Command,
    get_peer_command,
    print_table,
    time_command,
)
from benchmarks.media import get_long_input

_CLIP_SECONDS = 10
_ROUND_COUNT = 9


def run(data: Path, work: Path) -> None:
    clip = get_long_input(data, work, "wav", _CLIP_SECONDS)
    commands: dict[str, Command] = {
        "`detect`, 10 s": [FXPLUGINS, "detect", clip],
        "`detect --fast`, 10 s": [FXPLUGINS, "detect", "--fast", clip],
        "`list`": [FXPLUGINS, "list"],
        "`--help`": [FXPLUGINS, "--help"],
        "Importing numpy, PyAV and Typer": [sys.executable, "-c", "import numpy, av, typer"],
    }
    for name, variable in (("YAMNet, 10 s", PEER_VARIABLE), ("YAMNet on both cores, 10 s", THREADED_PEER_VARIABLE)):
        if peer := get_peer_command(variable):
            commands[name] = [*peer, work / "peer", clip]
    # Rounds interleave the commands, so that a change in the machine's load affects them all.
    rounds = [{name: time_command(command).seconds for name, command in commands.items()} for _ in range(_ROUND_COUNT)]
    print_table(["Command", "Seconds"], ([name, f"{min(each[name] for each in rounds):.3f}"] for name in commands))
