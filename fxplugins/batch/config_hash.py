"""Checksums of everything besides the input that determines a result."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
lazy from importlib.metadata import version

from fxplugins.batch.jobs import compute_checksum, compute_config_hash
from fxplugins.detection.detector import Detector
from fxplugins.media.selection import AudioSelection
from fxregistry.contract.components import Writer
from fxregistry.contract.results import Model
from fxregistry.contract.sources import PluginSource
lazy from fxplugins.sharing.source_analysis import find_data_files


def compute_detector_hash(detector: Detector, *options: object) -> str:
    """Return a checksum of the detector's models and settings, and of `options`. Plugin paths do not affect it."""
    models = list(map(_describe_model, detector.models))
    return compute_config_hash(detector.settings, models, detector.curves, options)


def compute_result_hash(detector: Detector, writer: Writer, selection: AudioSelection, layer: str | None) -> str:
    """Return the `config_hash` of a result file. It also covers the code of the third-party plugins in use."""
    track = selection.to_settings().get("track")
    plugins = sorted(filter(None, map(_describe_code, set(_iter_plugin_sources(detector, writer)))))
    # Unused options are omitted, so that the hashes in existing manifests stay valid.
    optional_values = [value for value in (selection.channels, plugins) if value]
    return compute_detector_hash(detector, writer.name, track, layer, *optional_values)


def _describe_model(model: Model) -> dict[str, object]:
    """Return the fields of `model` that are not at their defaults, without its source."""
    values = {field.name: value for field in fields(model) if (value := getattr(model, field.name)) != field.default}
    return values | {"source": None}


def _iter_plugin_sources(detector: Detector, writer: Writer) -> Iterator[PluginSource]:
    registry = detector.registry
    if registry.writers.get(writer.name) is writer:
        yield registry.get_source(writer)
    for pack in detector.packs:
        yield registry.get_source(pack)
        yield registry.get_source(registry.methods[pack.method])
        yield registry.get_source(registry.front_ends[pack.front_end])
    for sound_class in detector.classes:
        yield registry.find(sound_class.name).source
        yield from (registry.get_source(registry.front_ends[name]) for name in sound_class.front_end_names)


def _describe_code(source: PluginSource) -> str:
    """Return a string that changes with a package's version, or a `.py` plugin's code or data. Otherwise return ""."""
    if source.kind == "package":
        return f"{source.package} {version(source.package)}"
    if source.kind == "file" and source.path:
        return compute_config_hash(*map(_describe_file, [source.path, *find_data_files(source.path)]))
    return ""


def _describe_file(path: Path) -> object:
    if path.suffix == ".py":
        return compute_checksum(path.read_bytes())
    # Weights can be large, so they are not read.
    status = path.stat()
    return status.st_size, status.st_mtime_ns
