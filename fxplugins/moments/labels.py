"""Renaming labels. A label that two of a run's packs have is reported as PACK/LABEL."""

from collections.abc import Mapping
from dataclasses import replace

from fxregistry.contract.results import Model, Result
from fxregistry.registry import Registry


def strip_pack_name(label: str, registry: Registry) -> str:
    """Return LABEL for PACK/LABEL, and any other label unchanged."""
    prefix, _, bare_label = label.partition("/")
    return bare_label if bare_label and prefix in registry.packs else label


def relabel_result(result: Result, labels: Mapping[str, str]) -> Result:
    """Keep only the keys of `labels`, renamed to their values. Of models with one label, the first stays."""
    models: dict[str, Model] = {}
    for model in result.models:
        if model.label in labels and labels[model.label] not in models:
            models[labels[model.label]] = replace(model, label=labels[model.label])
    return replace(
        result,
        models=tuple(models.values()),
        events=tuple(replace(event, label=labels[event.label]) for event in result.events if event.label in labels),
        curves=tuple(replace(curve, label=labels[curve.label]) for curve in result.curves if curve.label in labels),
    )
