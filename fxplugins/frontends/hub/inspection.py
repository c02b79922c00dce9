"""Deriving a plugin's settings from a model's configuration, and checking that the model runs."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from fxplugins.frontends.hub.loading import load_pretrained
from fxplugins.frontends.hub.model import Activation, HubModel
from fxplugins.frontends.hub.networks import AST_MODEL_TYPE
from fxregistry.contract.arrays import Floats
from fxregistry.contract.sound_classes import MAX_LABEL_LENGTH
from fxregistry.errors import FxError, UsageError, format_error

_CLASSIFIER_ENDINGS = ("ForAudioClassification", "ForSequenceClassification")
_CLASSIFIER_WINDOW_SECONDS = 2.0
_ENCODER_WINDOW_SECONDS = 0.96
_ENCODER_HOP_SECONDS = 0.16
# Windows are multiples of the 20 ms tokens of Whisper and wav2vec2.
_ENCODER_TOKEN_SECONDS = 0.02
_MAX_ENCODER_WINDOW_SECONDS = 30.0
# Later layers of a speech model keep the words and discard other sounds.
_ENCODER_DEPTH_FRACTION = 0.25
_AST_FRAME_SECONDS = 0.01
_AUDIOSET_LABEL_COUNT = 527
_REACTION_LABEL = re.compile(r"laugh|giggle|chuckle|snicker|applause|clapping|cheer|\bcrowd\b", re.IGNORECASE)
_MAX_DUPLICATE_SUFFIX_LENGTH = len(" 4096")


@dataclass(frozen=True)
class ModelOptions:
    """The user's choices. None selects the default for the model."""

    is_encoder: bool = False
    window_seconds: float | None = None
    hop_seconds: float | None = None
    activation: Activation | None = None
    layer: int | None = None


@dataclass(frozen=True)
class PluginSettings:
    """`arguments` are the keywords of `HubModel.create_front_end` if `is_encoder`, else of `create_classifier`."""

    is_encoder: bool
    arguments: dict[str, Any]


def inspect_model(model: HubModel, name: str, options: ModelOptions) -> PluginSettings:
    """Return the settings of the plugin `name`, after running the model on one window of noise."""
    for option, seconds in (("--window", options.window_seconds), ("--hop", options.hop_seconds)):
        if seconds is not None and not 0 < seconds < math.inf:
            raise UsageError(f"{option} must be a finite number of seconds > 0, got {seconds}")
    config = load_pretrained("AutoConfig", model.directory)
    extractor = _load_audio_extractor(model.directory, model.source)
    has_classifier = any(each.endswith(_CLASSIFIER_ENDINGS) for each in config.architectures or ())
    is_encoder = options.is_encoder or not has_classifier
    inspect = _inspect_encoder if is_encoder else _inspect_classifier
    try:
        return PluginSettings(is_encoder, inspect(model, name, config, extractor, options))
    except FxError:
        raise
    except Exception as error:
        # An architecture that takes other inputs fails inside torch or transformers.
        cause = format_error(error).partition("\n")[0]
        raise UsageError(f"{model.source} ({config.model_type}) cannot run on audio alone: {cause}") from error


def _load_audio_extractor(directory: Path, source: str) -> Any:
    has_configuration = any(directory.glob("*processor_config.json"))
    extractor = load_pretrained("AutoFeatureExtractor", directory) if has_configuration else None
    if not hasattr(extractor, "sampling_rate"):
        raise UsageError(f"{source} has no audio feature extractor; an audio model needs preprocessor_config.json")
    return extractor


def _inspect_classifier(
    model: HubModel, name: str, config: Any, extractor: Any, options: ModelOptions
) -> dict[str, Any]:
    if options.layer is not None:
        raise UsageError(f"--layer is for encoders, and {model.source} is a classifier; add --encoder")
    if config.problem_type == "regression":
        raise UsageError(f"{model.source} is a regression model, so it has no probabilities; add --encoder")
    labels = _sanitise_labels(config.id2label[index] for index in range(config.num_labels))
    # AudioSet has several labels at once, though its checkpoints do not say so. One label's softmax is always 1.
    is_audioset = len(labels) == _AUDIOSET_LABEL_COUNT and {"Speech", "Laughter"} <= set(labels)
    is_multi_label = config.problem_type == "multi_label_classification" or is_audioset or len(labels) == 1
    window_seconds = _choose_window(options, _CLASSIFIER_WINDOW_SECONDS, _get_max_window_seconds(config, extractor))
    arguments = {
        "activation": options.activation or ("sigmoid" if is_multi_label else "softmax"),
        "sample_rate": extractor.sampling_rate,
        "window_seconds": window_seconds,
        "hop_seconds": options.hop_seconds or window_seconds / 2,
        "highlights": list(filter(_REACTION_LABEL.search, labels)) or None,
        "labels": labels,
    }
    classifier = model.create_classifier(name, **arguments)
    classifier.predict(_generate_noise(classifier.window_samples)[None])
    return arguments


def _inspect_encoder(model: HubModel, name: str, config: Any, extractor: Any, options: ModelOptions) -> dict[str, Any]:
    if options.activation:
        raise UsageError(f"--activation is for classifiers, and {model.source} is added as an encoder")
    depth = config.num_hidden_layers
    default_layer = depth if config.model_type == AST_MODEL_TYPE else max(round(depth * _ENCODER_DEPTH_FRACTION), 1)
    layer = default_layer if options.layer is None else options.layer
    if not 1 <= layer <= depth:
        raise UsageError(f"--layer must be from 1 to {depth} for {model.source}, got {layer}")
    max_seconds = min(_get_max_window_seconds(config, extractor), _MAX_ENCODER_WINDOW_SECONDS)
    token_count = round(_choose_window(options, _ENCODER_WINDOW_SECONDS, max_seconds) / _ENCODER_TOKEN_SECONDS)
    window_seconds = token_count * _ENCODER_TOKEN_SECONDS
    hop_seconds = options.hop_seconds or min(_ENCODER_HOP_SECONDS, window_seconds)
    if not _ENCODER_TOKEN_SECONDS <= hop_seconds <= window_seconds:
        raise UsageError(
            f"--hop must be from {_ENCODER_TOKEN_SECONDS} to the window, {window_seconds:g} s, got {hop_seconds:g}"
        )
    arguments = {
        "layer": layer,
        "sample_rate": extractor.sampling_rate,
        "window_samples": round(window_seconds * extractor.sampling_rate),
        "hop_samples": round(hop_seconds * extractor.sampling_rate),
    }
    features = model.create_front_end(name, dimension=1, **arguments).compute(
        _generate_noise(arguments["window_samples"])
    )
    return arguments | {"dimension": features.shape[1]}


def _get_max_window_seconds(config: Any, extractor: Any) -> float:
    """Return the duration beyond which the feature extractor truncates a window."""
    if config.model_type == AST_MODEL_TYPE:
        return float(round(extractor.max_length * _AST_FRAME_SECONDS, 6))
    return float(getattr(extractor, "chunk_length", None) or math.inf)


def _choose_window(options: ModelOptions, default_seconds: float, max_seconds: float) -> float:
    if options.window_seconds and options.window_seconds > max_seconds:
        raise UsageError(f"--window must be <= {max_seconds:g} s for this model, got {options.window_seconds:g}")
    return options.window_seconds or min(default_seconds, max_seconds)


def _sanitise_labels(texts: Iterable[object]) -> list[str]:
    """Return labels that `Classifier` accepts: printable, short, distinct, and without a final "?"."""
    labels: dict[str, None] = {}
    for index, text in enumerate(texts):
        printable = "".join(filter(str.isprintable, " ".join(str(text).split()))).strip()
        label = printable[: MAX_LABEL_LENGTH - _MAX_DUPLICATE_SUFFIX_LENGTH].rstrip("? ") or "label"
        candidates = chain([label], (f"{label} {number}" for number in count(index)))
        labels[next(candidate for candidate in candidates if candidate not in labels)] = None
    return list(labels)


def _generate_noise(sample_count: int) -> Floats:
    return np.random.default_rng(0).normal(0, 0.1, sample_count).astype(np.float32)
