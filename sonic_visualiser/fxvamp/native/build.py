"""Compiles the shim."""

import errno
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from fxplugins import UsageError, replace_atomically
from fxvamp.native import protocol

SOURCE_DIRECTORY = Path(__file__).parents[1] / "shim"
_COMPILER_ADVICE = "install a C compiler (gcc or clang), or run `pip install 'fxplugins[zig]'`"
# The constants that the shim shares with the worker.
_MACROS = {
    "PROTOCOL": protocol.PROTOCOL,
    "WORKER_SOCKET": protocol.SOCKET_DESCRIPTOR,
    "DEFAULT_TIMEOUT_SECONDS": protocol.DEFAULT_TIMEOUT_SECONDS,
    "CHUNK_FRAMES": protocol.CHUNK_FRAMES,
    "MAX_BLOCK_FRAMES": protocol.MAX_BLOCK_FRAMES,
    "MAX_CHANNELS": protocol.MAX_CHANNELS,
}


def build_library(library_path: Path, flags: Sequence[str] = ()) -> None:
    """Compile the shim to `library_path` with $CC, or else the system's compiler, or else Zig's."""
    options = ["-std=c11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", *flags]
    options += [f"-D{name}={value}" for name, value in _MACROS.items()]
    inputs = sorted(map(str, SOURCE_DIRECTORY.glob("*.c")))
    if sys.platform == "linux":
        inputs.append("-ldl")
    cause = "there is no C compiler"
    # The library is replaced rather than overwritten, because a running host may have it mapped.
    with replace_atomically(library_path) as temporary_path:
        # The compiler outlives a killed installer, so its output must not have a suffix that hosts load.
        compiler_output = temporary_path.with_suffix(".tmp")
        for compiler in _find_compilers():
            if not shutil.which(compiler[0]):
                cause = f"CC is {compiler[0]!r}, which is not an executable"
                continue
            command = [*compiler, *options, "-o", str(compiler_output), *inputs]
            process = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if not process.returncode:
                compiler_output.rename(temporary_path)
                return
            if (message := os.strerror(errno.ENOSPC)) in process.stderr:
                raise OSError(errno.ENOSPC, message)
            lines = process.stderr.splitlines() or [f"exit status {process.returncode}"]
            cause = f"{shlex.join(compiler)} failed: {next((line for line in lines if 'error' in line), lines[-1])}"
        raise UsageError(f"cannot build the Vamp plugin: {cause}; {_COMPILER_ADVICE}")


def _find_compilers() -> list[list[str]]:
    if command := shlex.split(os.environ.get("CC", "")):
        return [command]
    commands = [[path] for path in filter(None, map(shutil.which, ("cc", "gcc", "clang")))][:1]
    if find_spec("ziglang"):
        commands.append([sys.executable, "-P", "-m", "ziglang", "cc"])
    return commands
