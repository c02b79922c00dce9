"""The arguments that each installed class was trained with, so that `train` can offer to retrain it.

They are kept in the user's home and not in the plugin, because a plugin may be shared and the paths are private.
"""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import msgspec

from fxregistry.contract.sound_classes import compute_digest
from fxregistry.registry import Registry
from fxregistry.storage.files import encode_file_name, write_text


class TrainingArguments(msgspec.Struct, frozen=True):
    """The arguments of one `train` command."""

    label: str
    pack: str
    examples: list[str]
    background: list[str]
    front_end: str | None = None
    track: str | None = None
    channel: str | None = None

    @property
    def class_name(self) -> str:
        return f"{self.pack}/{self.label}"

    def format_retraining_command(self) -> str:
        words = ["fxplugins", "train", self.class_name, *self.examples, "--replace"]
        for option, value in (("--front-end", self.front_end), ("--track", self.track), ("--channel", self.channel)):
            if value:
                words += [option, value]
        if self.background:
            words += ["--background", *self.background]
        return shlex.join(words)


class _Record(msgspec.Struct):
    digest: str
    arguments: TrainingArguments


def save_arguments(registry: Registry, arguments: TrainingArguments) -> None:
    """Record the arguments of the class that is now installed, with absolute paths."""
    examples, background = (
        [str(Path(name).absolute()) for name in names] for names in (arguments.examples, arguments.background)
    )
    arguments = msgspec.structs.replace(arguments, examples=examples, background=background)
    record = _Record(_compute_model_digest(registry, arguments.class_name), arguments)
    # Unlike msgspec's encoder, json's escapes the surrogates of a file name that is not UTF-8.
    write_text(_get_record_path(registry, arguments.class_name), json.dumps(msgspec.to_builtins(record)))


def load_arguments(registry: Registry, class_name: str) -> TrainingArguments | None:
    """Return the arguments that produced the installed class, if they were recorded and their paths still exist."""
    try:
        record = msgspec.convert(json.loads(_get_record_path(registry, class_name).read_bytes()), _Record)
    except OSError, ValueError:
        return None
    paths = map(Path, record.arguments.examples + record.arguments.background)
    is_current = record.digest == _compute_model_digest(registry, class_name) and all(map(Path.exists, paths))
    return record.arguments if is_current else None


def _get_record_path(registry: Registry, class_name: str) -> Path:
    return registry.home / "training" / f"{encode_file_name(class_name)}.json"


def _compute_model_digest(registry: Registry, class_name: str) -> str:
    entry = registry.classes[class_name]
    return compute_digest(replace(entry.sound, cost_ratio=entry.own_cost_ratio))
