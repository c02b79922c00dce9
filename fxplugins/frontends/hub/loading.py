"""Resolving and loading a transformers model: safetensors only, and never the model's own code."""

import json
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy import huggingface_hub
lazy import transformers
lazy from huggingface_hub.utils.tqdm import disable_progress_bars

from fxregistry.errors import PluginError, UsageError

# Configuration, vocabulary and weights. Python files and pickles are neither downloaded nor copied.
_FILE_PATTERNS = ("*.json", "*.txt", "model.safetensors", "model-*-of-*.safetensors")
_WEIGHTS_FILE_NAME = "model.safetensors"
_SHARD_INDEX_FILE_NAME = "model.safetensors.index.json"


@dataclass(frozen=True)
class ModelSnapshot:
    """A model's files on disk. `revision` is the hub's commit hash, or "" for a local directory."""

    directory: Path
    revision: str

    def list_files(self) -> list[Path]:
        """Return the configuration, vocabulary and weight files, sorted."""
        paths = (path for path in self.directory.iterdir() if path.is_file())
        return sorted(path for path in paths if any(fnmatch(path.name, pattern) for pattern in _FILE_PATTERNS))


def check_models_extra() -> None:
    """Raise UsageError unless transformers and torch are installed."""
    if not (find_spec("transformers") and find_spec("torch")):
        raise UsageError("hub models need transformers and torch; install them with: pip install 'fxplugins[models]'")


def resolve_model(name: str, revision: str | None = None) -> ModelSnapshot:
    """Return the local directory `name`, or download the hub model `name` unless it is cached."""
    check_models_extra()
    if Path(name).is_dir():
        if revision:
            raise UsageError(f"{name} is a directory, so it has no revision {revision}")
        snapshot = ModelSnapshot(Path(name).absolute(), "")
    else:
        directory = _download_model(name, revision)
        snapshot = ModelSnapshot(directory, directory.name)
    if not (snapshot.directory / "config.json").is_file():
        raise UsageError(f"{name} has no config.json, so it is not a transformers model")
    _check_weights(snapshot, name)
    return snapshot


def load_pretrained(class_name: str, directory: Path, **options: Any) -> Any:
    """Call `transformers.<class_name>.from_pretrained` offline, such as with "AutoFeatureExtractor"."""
    check_models_extra()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, class_name).from_pretrained(
            directory, local_files_only=True, trust_remote_code=False, **options
        )
    except Exception as error:
        # transformers raises many exception types for a malformed model.
        needs_code = "trust_remote_code" in str(error)
        cause = "it needs the model's own code, which is never run" if needs_code else _get_first_line(error)
        raise PluginError(f"{directory}: {class_name} cannot load it: {cause}") from error


def load_network(class_name: str, directory: Path) -> Any:
    """Return a float32 torch module in evaluation mode, such as with "AutoModelForAudioClassification"."""
    network, report = load_pretrained(
        class_name, directory, use_safetensors=True, dtype="float32", output_loading_info=True
    )
    # SpecAugment's mask embedding is used in training only, and many checkpoints omit it.
    if missing := sorted(key for key in report["missing_keys"] if not key.endswith("masked_spec_embed")):
        raise PluginError(f"{directory}: the weights lack {len(missing)} tensors of {class_name}, such as {missing[0]}")
    return network.eval().requires_grad_(False)


def _check_weights(snapshot: ModelSnapshot, name: str) -> None:
    """Raise UsageError unless every weight file is a safetensors file that `list_files` returns."""
    file_names = {path.name for path in snapshot.list_files() if path.suffix == ".safetensors"}
    if _WEIGHTS_FILE_NAME in file_names:
        return
    index_path = snapshot.directory / _SHARD_INDEX_FILE_NAME
    if not index_path.is_file():
        raise UsageError(f"{name} has no model.safetensors; pickled weights are not loaded, because they can run code")
    try:
        shard_names = set(map(str, json.loads(index_path.read_bytes())["weight_map"].values()))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UsageError(f"{index_path}: expected JSON with a weight_map of tensor names to shards") from error
    if missing := shard_names - file_names:
        raise UsageError(f"{name}: the shard {min(missing)} is missing, or is not named model-N-of-M.safetensors")


def _download_model(name: str, revision: str | None) -> Path:
    disable_progress_bars()
    try:
        return Path(
            huggingface_hub.snapshot_download(
                name, revision=revision, allow_patterns=list(_FILE_PATTERNS), ignore_patterns=["*/*"]
            )
        )
    except Exception as error:
        # The hub's client raises its HTTP library's exceptions as well as its own.
        raise UsageError(
            f"{name} is not a directory, and the hub did not supply it: {_get_first_line(error)}"
        ) from error


def _get_first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
