"""The file from which the shim lists plugins without starting Python. `shim/manifest.c` reads it."""

import os
import struct
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from fxvamp.descriptor import Descriptor
from fxvamp.native.protocol import PROTOCOL, encode_string

MAKER = "fxplugins"
LICENCE = "MIT licence"
PLUGIN_VERSION = 1
_MAX_FLOAT32 = 1e38
# The protocol version, and the number of arguments in the worker command.
_HEADER = struct.Struct("=II")


def _pack_integers(*values: int) -> bytes:
    return struct.pack(f"={len(values)}I", *values)


def _pack_floats(*values: float) -> bytes:
    return struct.pack(f"={len(values)}f", *(min(value, _MAX_FLOAT32) for value in values))


def _encode_plugin(plugin: Descriptor) -> Iterator[bytes]:
    yield from map(encode_string, (plugin.pack, plugin.name, plugin.description, MAKER, LICENCE))
    # The shim forwards this to the worker, which thus returns exactly the outputs that the host has listed.
    yield msgspec.json.encode(plugin) + b"\0"
    yield _pack_integers(PLUGIN_VERSION, len(plugin.parameters))
    for parameter in plugin.parameters:
        yield from map(encode_string, (parameter.identifier, parameter.name, parameter.description, parameter.unit))
        yield _pack_floats(parameter.minimum, parameter.maximum, parameter.default)
    yield _pack_integers(len(plugin.outputs))
    for output in plugin.outputs:
        yield from map(encode_string, (output.identifier, output.name, output.description, output.unit))
        yield _pack_floats(1 / output.step if output.step else 0)
        yield _pack_integers(output.has_duration, output.is_fraction, len(output.bin_names))
        yield from map(encode_string, output.bin_names)


def get_worker_command(home: Path) -> list[str]:
    # -E and -P exclude the host's PYTHONPATH and working directory; -I would also hide a `pip install --user`.
    return [sys.executable, "-E", "-P", "-m", "fxvamp.native.worker", str(home.absolute())]


def encode_manifest(command: Sequence[str], plugins: Sequence[Descriptor]) -> bytes:
    """Encode the command that starts a worker, and every plugin's description."""
    arguments = (os.fsencode(argument) + b"\0" for argument in command)
    header = [_HEADER.pack(PROTOCOL, len(command)), *arguments, _pack_integers(len(plugins))]
    return b"".join([*header, *(part for plugin in plugins for part in _encode_plugin(plugin))])


def decode_worker_command(encoded: bytes) -> list[str]:
    """Return a manifest's worker command, or an empty list if the manifest is truncated."""
    if len(encoded) < _HEADER.size:
        return []
    _, argument_count = _HEADER.unpack_from(encoded)
    return list(map(os.fsdecode, encoded[_HEADER.size :].split(b"\0")[:argument_count]))
