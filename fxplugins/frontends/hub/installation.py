"""Adding a model: a copy of its files in `models/`, and a generated plugin in `plugins/`."""

import hashlib
import json
import pprint
import re
import shutil
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fxplugins.frontends.hub.inspection import ModelOptions, PluginSettings, inspect_model
from fxplugins.frontends.hub.loading import ModelSnapshot, resolve_model
from fxplugins.frontends.hub.model import HubModel
from fxregistry.contract.sound_classes import check_pack_name
from fxregistry.errors import UsageError
from fxregistry.registry import Registry
from fxregistry.storage.files import replace_atomically, write_text
from fxregistry.storage.installation import get_backup_path

_DIGEST_LENGTH = 12
_MAX_NAME_LENGTH = 64
_PLUGIN_TEMPLATE = '''"""Written by `fxplugins add-model`. {advice}"""

from pathlib import Path

import fxplugins


@fxplugins.hookimpl
def {hook}(register):
    model = fxplugins.HubModel(
        source={model.source!r},
        revision={model.revision!r},
        digest={model.digest!r},
        directory=Path(__file__).parents[1] / "models" / {model.digest!r},
    )
    component = model.{factory}(
        {name!r},
{arguments}
    )
    register(component)
'''


@dataclass(frozen=True)
class AddedModel:
    """`backup_path` holds the plugin that was replaced, if any. `is_new_front_end` is set if `name` had no record."""

    name: str
    model: HubModel
    settings: PluginSettings
    plugin_path: Path
    backup_path: Path | None
    is_new_front_end: bool


def add_model(
    source: str,
    registry: Registry,
    options: ModelOptions,
    *,
    name: str | None = None,
    revision: str | None = None,
    may_replace: bool = False,
) -> AddedModel:
    """Install the hub model or directory `source` as the pack or front end `name`. Call `registry.changed` after."""
    is_local = Path(source).is_dir()
    base_name = Path(source).resolve().name if is_local else Path(source).name
    name = name or re.sub(r"[^A-Za-z0-9_-]+", "-", base_name).strip("-_")[:_MAX_NAME_LENGTH]
    check_pack_name(name)
    plugin_path = registry.plugins_directory / f"{name}.py"
    _check_name_is_free(name, plugin_path, registry)
    snapshot = resolve_model(source, revision)
    model = HubModel(
        source=base_name if is_local else source,
        revision=snapshot.revision,
        digest=_compute_digest(snapshot),
        directory=snapshot.directory,
    )
    settings = inspect_model(model, name, options)
    text = _render_plugin(name, model, settings)
    if settings.is_encoder:
        _check_front_end_is_unchanged(name, model, settings, registry)
    backup_path = None
    if plugin_path.exists() and plugin_path.read_bytes() != text.encode():
        if not may_replace:
            raise UsageError(f"{plugin_path} exists with another model or other settings; add --replace, or use --name")
        backup_path = get_backup_path(registry, plugin_path)
    model = replace(model, directory=registry.home / "models" / model.digest)
    _copy_files(snapshot, model.directory)
    if backup_path:
        shutil.copyfile(plugin_path, backup_path)
    write_text(plugin_path, text)
    record_path = _get_record_path(name, registry)
    if is_new_front_end := settings.is_encoder and not record_path.exists():
        write_text(record_path, _describe_features(model, settings))
    return AddedModel(name, model, settings, plugin_path, backup_path, is_new_front_end)


def _check_name_is_free(name: str, plugin_path: Path, registry: Registry) -> None:
    for component in (registry.packs.get(name), registry.front_ends.get(name)):
        if component and (source := registry.get_source(component)).path != plugin_path:
            raise UsageError(f"the name {name} is taken ({source}); choose another with --name")


def _get_record_path(name: str, registry: Registry) -> Path:
    """Return the file that records what a front end's name computes. It outlives the plugin."""
    return registry.home / "models" / f"{name}.json"


def _describe_features(model: HubModel, settings: PluginSettings) -> str:
    return json.dumps({"digest": model.digest} | settings.arguments, sort_keys=True)


def _check_front_end_is_unchanged(name: str, model: HubModel, settings: PluginSettings, registry: Registry) -> None:
    """Refuse to give a front end's name to other features, which would silently break the classes trained on it."""
    record_path = _get_record_path(name, registry)
    if record_path.exists() and record_path.read_text("utf-8") != _describe_features(model, settings):
        raise UsageError(
            f"the front end {name} was added with another model or other settings, and classes may depend on it; "
            "choose another name with --name"
        )


def _compute_digest(snapshot: ModelSnapshot) -> str:
    digest = hashlib.sha256()
    for path in snapshot.list_files():
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _copy_files(snapshot: ModelSnapshot, directory: Path) -> None:
    """Copy the model, so that it survives a cleared hub cache or a changed source directory."""
    with replace_atomically(directory) as temporary_directory:
        temporary_directory.mkdir()
        for path in snapshot.list_files():
            shutil.copyfile(path, temporary_directory / path.name)


def _render_plugin(name: str, model: HubModel, settings: PluginSettings) -> str:
    """Return Python source. Every value from the model is a literal, so no text of it can become code."""
    arguments = "\n".join(f"{key}={_format_literal(value)}," for key, value in settings.arguments.items())
    is_encoder = settings.is_encoder
    return _PLUGIN_TEMPLATE.format(
        advice="Trained classes depend on these settings."
        if is_encoder
        else "`highlights` and the window may be edited.",
        hook="register_front_ends" if is_encoder else "register_classifiers",
        factory="create_front_end" if is_encoder else "create_classifier",
        name=name,
        model=model,
        arguments=textwrap.indent(arguments, " " * 8),
    )


def _format_literal(value: Any) -> str:
    return pprint.pformat(value, width=100, compact=True)
