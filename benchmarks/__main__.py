"""Run benchmarks and print their tables as Markdown."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from benchmarks.harness import PEER_VARIABLE, THREADED_PEER_VARIABLE

AREAS = (
    *("accuracy", "classic", "tennis", "sequence", "new_sounds", "few_shot", "hub_models", "moments", "transcripts"),
    *("cascade", "speed", "startup", "decoding", "commands", "rendering", "search", "review", "archives", "vamp_host"),
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", choices=AREAS, help="all of them by default")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the evaluation recordings")
    parser.add_argument("--peer", default="", help="YAMNet's command, which takes OUT_DIR MEDIA...")
    parser.add_argument("--threaded-peer", default="", help="the same, with a thread for each core")
    options = parser.parse_args()
    os.environ.update({PEER_VARIABLE: options.peer, THREADED_PEER_VARIABLE: options.threaded_peer})
    with tempfile.TemporaryDirectory() as scratch:
        for area in options.areas or AREAS:
            os.environ["FXPLUGINS_HOME"] = f"{scratch}/{area}-home"
            print(f"## {area}\n", flush=True)
            importlib.import_module(f"benchmarks.{area}").run(options.data.resolve(), Path(scratch))


if __name__ == "__main__":
    main()
