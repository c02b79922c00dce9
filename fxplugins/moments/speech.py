"""The speech class, which editing commands run beside the user's packs."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fxplugins.detection.detector import Detector
from fxplugins.intervals import Interval
from fxplugins.methods.tracking import find_active_segments
from fxplugins.moments.labels import relabel_result
from fxregistry.contract.results import Curve, Model, Result

SPEECH_CLASS = "everyday/speech"
_SPEECH_PACK, _, _SPEECH_LABEL = SPEECH_CLASS.partition("/")
_MIN_SPEECH_CONFIDENCE = 0.5


def get_speech_labels(models: Iterable[Model]) -> set[str]:
    """Return the labels of the classes that are speech, by role or by name."""
    return {m.label for m in models if m.role == "speech" or m.label.rpartition("/")[2] == _SPEECH_LABEL}


def find_speech_curve(result: Result) -> Curve | None:
    """Return the confidence curve of the most active speech class, or None if there is none."""
    labels = get_speech_labels(result.models)
    curves = [curve for curve in result.curves if curve.kind == "confidence" and curve.label in labels]
    return max(curves, key=lambda curve: float(curve.values.sum()), default=None)


def find_speech_intervals(speech: Curve) -> list[Interval]:
    """Return the sorted intervals in which speech is likelier than not. Unlike events, they bridge no pause."""
    segments = find_active_segments(speech.values >= _MIN_SPEECH_CONFIDENCE, max_gap_frames=0)
    return [(start, end) for start, end in ((segments - 0.5) * speech.step).tolist()]


def add_speech_class(detector: Detector) -> Detector:
    """Return a detector that also reports speech: the class of its own packs, or else the bundled one, if enabled."""
    if get_speech_labels(detector.models):
        return detector
    registry = detector.registry
    bundled = registry.members(_SPEECH_PACK) if _SPEECH_PACK in registry.packs else []
    classes = (*detector.classes, *(entry.sound for entry in bundled if entry.enabled))
    if not (speech := next((each for each in classes if each.label == _SPEECH_LABEL), None)):
        return detector
    options = detector.options
    extended: dict[str, Any] = {"pack": f"{options['pack']},{speech.pack}", "only": [*options["only"], speech.name]}
    return Detector(**options | extended, registry=registry)


def separate_speech(result: Result, detector: Detector) -> tuple[Result, Curve | None]:
    """Split a result of `add_speech_class(detector)` into the result of `detector` and the speech curve."""
    speech = find_speech_curve(result)
    added = get_speech_labels(result.models) - get_speech_labels(detector.models)
    if not added:
        return result, speech
    # A label that the speech pack also has was reported as PACK/LABEL.
    own_models = (model for model in result.models if model.label not in added)
    labels = {model.label: original.label for model, original in zip(own_models, detector.models, strict=True)}
    settings = result.settings | detector.settings
    return replace(relabel_result(result, labels), pack=detector.options["pack"], settings=settings), speech
