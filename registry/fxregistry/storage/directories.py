"""Data plugins: a TOML manifest and `.npz` arrays in a directory. Loading one runs no code."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

lazy import numpy as np

from fxregistry.contract.arrays import Arrays
from fxregistry.contract.hmm import Hmm, Projection
from fxregistry.contract.sound_classes import DEFAULT_PACK, Pack, SoundClass, Verifier
from fxregistry.errors import PluginError, UsageError
lazy from fxregistry.storage.arrays import LazyArrays, read_arrays
lazy from fxregistry.storage.files import encode_file_name, replace_atomically
lazy from fxregistry.storage.manifests import encode_manifest, read_manifest

CLASS_MANIFEST = "plugin.toml"
PACK_MANIFEST = "pack.toml"
ARRAYS = "arrays.npz"


def read_class(folder: str | os.PathLike[str]) -> SoundClass:
    """Return the class in the directory `folder`."""
    _, load = open_class(Path(folder))
    return load()


def open_class(directory: Path) -> tuple[str, Callable[[], SoundClass]]:
    """Read a class's manifest. Return its pack's name, and a function that reads its arrays and returns it."""
    manifest = read_manifest(directory / CLASS_MANIFEST, SoundClass)
    return manifest.get("pack", DEFAULT_PACK), partial(_load_class, manifest, directory)


def read_pack(directory: Path) -> Pack:
    """Return the pack in `directory`. Its arrays are read on first access."""
    manifest = read_manifest(directory / PACK_MANIFEST, Pack)
    arrays = LazyArrays(directory / ARRAYS) if (directory / ARRAYS).exists() else {}
    return Pack(**manifest, arrays=arrays, folder=directory)


def write_class(sound: SoundClass, folder: str | os.PathLike[str]) -> None:
    """Write `sound` as the directory `folder`, which must be absent, empty or a plugin's. It is replaced whole."""
    models = {
        "hmm": sound.hmm,
        "background": sound.background,
        "projection": sound.projection,
        "verifier_projection": sound.verifier and sound.verifier.projection,
    }
    arrays = {
        f"{prefix}_{name}": array for prefix, model in models.items() if model for name, array in vars(model).items()
    }
    with replace_atomically(_check_replaceable(Path(folder), CLASS_MANIFEST)) as directory:
        _write_directory(directory / CLASS_MANIFEST, sound, {**sound.arrays, **arrays})


def write_pack(pack: Pack, classes: Iterable[SoundClass], folder: str | os.PathLike[str]) -> None:
    """Write `pack` as the directory `folder`, as `write_class` does, with a subdirectory for each class."""
    with replace_atomically(_check_replaceable(Path(folder), PACK_MANIFEST)) as directory:
        _write_directory(directory / PACK_MANIFEST, pack, pack.arrays)
        for sound_class in classes:
            name = encode_file_name(sound_class.label)
            # Labels may differ only in case, which some file systems ignore.
            while (directory / name).exists():
                name += "+"
            write_class(sound_class, directory / name)


def _load_class(manifest: dict[str, Any], directory: Path) -> SoundClass:
    arrays = read_arrays(directory / ARRAYS)
    models = {
        "hmm": _pop_model(arrays, "hmm", Hmm, required=True),
        "background": _pop_model(arrays, "background", Hmm),
        "projection": _pop_model(arrays, "projection", Projection),
    }
    if "verifier" in manifest:
        projection = _pop_model(arrays, "verifier_projection", Projection, required=True)
        models["verifier"] = Verifier(**manifest["verifier"], projection=projection)
    return SoundClass(**manifest | models, arrays=arrays)


def _pop_model(arrays: Arrays, prefix: str, model_type: type, *, required: bool = False) -> Any:
    """Remove the arrays named `prefix_FIELD`, and return a `model_type` of them, or None if there are none."""
    names = [f"{prefix}_{field.name}" for field in fields(model_type)]
    if missing := [name for name in names if name not in arrays]:
        if required or missing != names:
            raise PluginError(f"{ARRAYS} lacks {', '.join(missing)}")
        return None
    try:
        return model_type(*map(arrays.pop, names))
    except PluginError as error:
        raise PluginError(f"{ARRAYS}: {prefix}_{error}") from error


def _check_replaceable(directory: Path, manifest_name: str) -> Path:
    if directory.is_file() or (any(directory.glob("*")) and not (directory / manifest_name).exists()):
        raise UsageError(f"{directory} already exists and contains no {manifest_name}; choose a new directory")
    return directory


def _write_directory(manifest_path: Path, model: SoundClass | Pack, arrays: Mapping[str, Any]) -> None:
    manifest_path.parent.mkdir()
    manifest_path.write_bytes(encode_manifest(model))
    if arrays:
        np.savez_compressed(manifest_path.with_name(ARRAYS), allow_pickle=False, **arrays)
