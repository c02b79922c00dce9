"""Reading `.npz` files of numeric arrays, with their sizes checked before any memory is allocated."""

import io
import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
lazy import zipfile

lazy import numpy as np
lazy from numpy.typing import NDArray

from fxregistry.contract.arrays import Arrays
from fxregistry.errors import PluginError

MAX_ARRAYS = 256
MAX_VALUES = 16_000_000
_MAX_READ_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 18


class LazyArrays(Mapping[str, "NDArray[Any]"]):
    """The arrays of an `.npz` file, which is read on first access."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __or__(self, other: Arrays) -> Arrays:
        return self._arrays | other

    @cached_property
    def _arrays(self) -> Arrays:
        return read_arrays(self.path)


def read_arrays(path: Path) -> Arrays:
    """Return the arrays of an `.npz` file, or raise PluginError. Nothing is unpickled."""
    if not path.is_file():
        raise PluginError(f"{path.name} is missing, or is not a regular file")
    with _BoundedReader(io.FileIO(path)) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if len(archive.infolist()) > MAX_ARRAYS:
                    raise ValueError(f"it is over the limit of {MAX_ARRAYS} arrays")
                arrays = {}
                remaining_values = MAX_VALUES
                for member in archive.infolist():
                    array = _read_array(archive, member, remaining_values)
                    arrays[member.filename.removesuffix(".npy")] = array
                    remaining_values -= array.size
                return arrays
        except Exception as error:
            # zipfile, zlib and numpy raise a dozen exception types for a damaged file.
            raise PluginError(f"cannot read {path.name}: {error}") from error


class _BoundedReader(io.BufferedReader):
    """Refuses large reads, since zipfile reads an archive's whole index before its entries can be counted."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > _MAX_READ_BYTES:
            raise ValueError(f"it is over the limit of {MAX_ARRAYS} arrays")
        return super().read(size)


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, max_values: int) -> NDArray[Any]:
    # zipfile cannot bound the decompressed size for other compression methods.
    if member.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError(f"{member.filename} was not saved by numpy.savez or numpy.savez_compressed")
    with archive.open(member) as file:
        if np.lib.format.read_magic(file) != (1, 0):
            raise ValueError(f"{member.filename} is not a plain array")
        shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "biuf":
            raise ValueError(f"{member.filename} has dtype {dtype}; only numbers are allowed")
        if not 0 <= math.prod(shape) <= max_values:
            raise ValueError(f"it is over the limit of {MAX_VALUES:,} values")
        array = np.empty(math.prod(shape), dtype)
        buffer = array.view(np.uint8).data
        for start in range(0, array.nbytes, _CHUNK_BYTES):
            chunk = buffer[start : start + _CHUNK_BYTES]
            if len(data := file.read(len(chunk))) < len(chunk):
                raise ValueError(f"{member.filename} is truncated")
            chunk[:] = data
        return array.reshape(shape, order="F" if is_fortran_order else "C")
