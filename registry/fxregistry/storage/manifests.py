"""`plugin.toml` and `pack.toml`: the scalar fields of a class or a pack.

People edit these files, so keys and values are normalised before msgspec validates them.
"""

import re
import tomllib
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, get_args

import msgspec

from fxregistry.contract.sound_classes import Pack, SoundClass, Verifier, get_format_2_fields
from fxregistry.errors import PluginError

LATEST_FORMAT = 2
MAX_MANIFEST_BYTES = 256 << 10
_NOT_IN_MANIFEST = {"hmm", "background", "projection", "arrays", "folder"}
# Written even at their defaults, because people edit them.
_ALWAYS_WRITTEN = {"pack", "cost_ratio"}
# People append these to the file, where TOML assigns them to the last section.
_TOP_LEVEL_KEYS = {"colour", "cost_ratio", "description", "display_name", "highlight", "instant", "replaces"}
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(\d{1,2}|\d{4,}))")


def read_manifest(path: Path, model_type: type) -> dict[str, Any]:
    """Return validated keyword arguments for `model_type`. Those of a verifier are returned as a dict."""
    table = _normalise_keys(_read_toml(path))
    version = str(table.pop("format", "")).removesuffix(".0")
    if re.fullmatch(r"[0-9]{1,9}", version) and int(version) > LATEST_FORMAT:
        raise PluginError(f"it has format {version} and this fxplugins reads up to {LATEST_FORMAT}; upgrade fxplugins")
    if version not in {"1", "2"}:
        raise PluginError(f"{path.name} needs the line: format = 1")
    for section, keys in table.items():
        if isinstance(keys, dict) and (misplaced := _TOP_LEVEL_KEYS.intersection(map(_normalise_key, keys))):
            raise PluginError(f"{path.name}: {min(misplaced)} is under [{section}]; move it above the first section")
    return _validate_table(table, model_type, path.name)


def encode_manifest(model: SoundClass | Pack) -> bytes:
    """Return the manifest in the oldest format that can express `model`."""
    table = {"format": 2 if get_format_2_fields(model) else 1} | _convert_to_table(model)
    return msgspec.toml.encode(table, enc_hook=lambda numpy_scalar: numpy_scalar.item())


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise PluginError(f"{path.name} is missing, or is not a regular file")
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise PluginError(f"{path.name} is over the limit of {MAX_MANIFEST_BYTES >> 10} kB")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise PluginError(f"{path.name} is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise PluginError(f"{path.name} is not valid TOML: {error}") from error


@cache
def _get_schema(model_type: type) -> type[msgspec.Struct]:
    """Return a Struct with the manifest's fields of a dataclass. A field that has a default may be unset."""
    schema_fields: list[Any] = []
    for field in fields(model_type):
        if field.name not in _NOT_IN_MANIFEST:
            field_type = dict if _get_section_type(field.type) else field.type
            is_required = field.default is field.default_factory
            schema_fields.append((field.name, field_type) if is_required else (field.name, field_type, msgspec.UNSET))
    return msgspec.defstruct(model_type.__name__, schema_fields, kw_only=True)


def _validate_table(table: dict[str, Any], model_type: type, location: str) -> dict[str, Any]:
    schema = _get_schema(model_type)
    if unknown := table.keys() - set(schema.__struct_fields__):
        raise PluginError(
            f"{location}: {min(unknown)} is not a known key; the keys are {', '.join(schema.__struct_fields__)}"
        )
    field_types = {field.name: field.type for field in fields(model_type)}
    normalised = {name: _normalise_value(value, name, field_types[name]) for name, value in table.items()}
    try:
        validated = msgspec.convert(normalised, schema, strict=False)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        key = key.removesuffix("`")
        value = f"{key} = {table[key]!r:.60}: " if key in table else ""
        raise PluginError(f"{location}: {value}{cause}") from error
    arguments = {name: getattr(validated, name) for name in table}
    for name, value in arguments.items():
        if section_type := _get_section_type(field_types[name]):
            section = _validate_table(_normalise_keys(value), section_type, f"{location} [{name}]")
            arguments[name] = section if section_type is Verifier else section_type(**section)
    return arguments


def _get_section_type(field_type: Any) -> Any:
    """Return the dataclass in a field's type, or None."""
    return next(filter(is_dataclass, (field_type, *get_args(field_type))), None)


def _normalise_key(key: str) -> str:
    key = re.sub(r"[- ]", "_", key.strip().lower())
    return "colour" if key == "color" else key


def _normalise_keys(table: dict[str, Any]) -> dict[str, Any]:
    normalised = {}
    for key, value in zip(map(_normalise_key, table), table.values(), strict=True):
        if key in normalised:
            raise PluginError(f"{key} is given twice")
        normalised[key] = value
    return normalised


def _normalise_value(value: object, name: str, field_type: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip()
    if field_type is float and _DECIMAL_COMMA.fullmatch(text):
        return text.replace(",", ".")
    return text.lower() if name == "family" else text


def _convert_to_table(model: Any) -> dict[str, Any]:
    table = {}
    for field in fields(model):
        value = getattr(model, field.name)
        if field.name not in _NOT_IN_MANIFEST and (value != field.default or field.name in _ALWAYS_WRITTEN):
            table[field.name] = _convert_to_table(value) if is_dataclass(value) else value
    return {name: value for name, value in table.items() if value != {}}
