"""Describes a pack as a Vamp plugin, and converts parameter values to a detector."""

import math
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from fxplugins import Detector, Model, Registry, UsageError
from fxvamp.outputs import CONFIDENCE, Output, encode_identifier, iter_pack_outputs

LIBRARY = "fxplugins"
# A classifier with more enabled classes has no outputs or parameters for single classes, to limit a menu's size.
MAX_LISTED_CLASSES = 24
_MIN_COST_RATIO = 0.01
_MAX_COST_RATIO = 100
# Hosts store parameters as float32.
_RELATIVE_TOLERANCE = 1e-6
_PROBE_SAMPLE_RATE = 16000


class Parameter(msgspec.Struct, frozen=True, kw_only=True):
    """A Vamp parameter. `label` is set if it is a class's cost ratio. The range 0 to 1 marks a boolean."""

    identifier: str
    name: str
    description: str
    minimum: float
    maximum: float
    default: float
    unit: str = ""
    label: str = ""


_COST_RATIO_FACTOR = Parameter(
    identifier="cost-ratio-factor",
    name="Cost ratio factor",
    description="Multiplies every class's cost ratio: a higher value gives fewer events",
    minimum=_MIN_COST_RATIO,
    maximum=_MAX_COST_RATIO,
    default=1,
)
_MIN_DURATION = Parameter(
    identifier="min-duration",
    name="Minimum duration",
    description="Shorter events are dropped",
    minimum=0,
    maximum=10,
    default=0,
    unit="s",
)
_FAST = Parameter(
    identifier="fast",
    name="Fast",
    description="Skip the second stage, which verifies uncertain events",
    minimum=0,
    maximum=1,
    default=0,
)


class Descriptor(msgspec.Struct, frozen=True, kw_only=True):
    """One Vamp plugin, whose identifier is the pack's name. Installed manifests store the field names."""

    pack: str
    name: str
    description: str
    parameters: tuple[Parameter, ...]
    outputs: tuple[Output, ...]

    def get_output(self, identifier: str) -> Output:
        return _get_by_identifier(self.outputs, identifier, "output")

    def create_detector(self, registry: Registry, values: Mapping[str, float]) -> Detector:
        """Return a detector for parameter `values`, by identifier.

        The descriptor may be older than the pack. A cost ratio at its default therefore stands for the class's
        current one, and that of a removed class is ignored.
        """
        factor = float(values.get(_COST_RATIO_FACTOR.identifier, _COST_RATIO_FACTOR.default))
        cost_ratios = {entry.sound.label: entry.sound.cost_ratio * factor for entry in registry.members(self.pack)}
        for identifier, value in values.items():
            parameter = _get_by_identifier(self.parameters, identifier, "parameter")
            is_default = math.isclose(value, parameter.default, rel_tol=_RELATIVE_TOLERANCE)
            if parameter.label in cost_ratios and not is_default:
                cost_ratios[parameter.label] = float(value)
        return Detector(
            self.pack,
            cost_ratios={f"{self.pack}/{label}": ratio for label, ratio in cost_ratios.items()},
            min_duration=float(values.get(_MIN_DURATION.identifier, _MIN_DURATION.default)),
            fast=bool(values.get(_FAST.identifier, _FAST.default) >= _FAST.maximum / 2),
            registry=registry,
        )


def describe_pack(registry: Registry, pack: str | None) -> Descriptor:
    """Describe the enabled classes of `pack`, or of the default pack."""
    detector = Detector(registry.pack(pack).name, registry=registry)
    steps = {kind: step for (_, kind), step in detector.get_curve_steps().items()}
    # A curve's step may differ from the grid's, and only a result states it.
    with detector.stream(_PROBE_SAMPLE_RATE, live=False) as stream:
        result = stream.result
    steps |= {curve.kind: curve.step for curve in result.curves}
    per_class = len(result.models) <= MAX_LISTED_CLASSES or result.pack not in registry.classifiers
    if per_class:
        cost_ratio_parameters = list(_iter_cost_ratio_parameters(result.models))
        summary = ", ".join(model.label for model in result.models)
    else:
        cost_ratio_parameters = [_COST_RATIO_FACTOR]
        summary = f"{len(result.models)} classes"
        steps = {CONFIDENCE: steps[CONFIDENCE]}
    return Descriptor(
        pack=result.pack,
        name=f"Sound events: {result.pack}",
        description=detector.packs[0].description or f"Finds {summary}",
        parameters=(*cost_ratio_parameters, _MIN_DURATION, _FAST),
        outputs=tuple(iter_pack_outputs(result, steps, detector.layers, per_class=per_class)),
    )


def _iter_cost_ratio_parameters(models: Sequence[Model]) -> Iterator[Parameter]:
    for model in models:
        yield Parameter(
            identifier=encode_identifier(model.label, "cost-ratio"),
            name=f"Cost ratio: {model.label}",
            description="The cost of a false alarm divided by that of a miss: a higher value gives fewer events",
            minimum=min(_MIN_COST_RATIO, model.cost_ratio),
            maximum=max(_MAX_COST_RATIO, model.cost_ratio),
            default=model.cost_ratio,
            label=model.label,
        )


def _get_by_identifier[T: (Output, Parameter)](items: Sequence[T], identifier: str, category: str) -> T:
    for item in items:
        if item.identifier == identifier:
            return item
    choices = ", ".join(item.identifier for item in items)
    raise UsageError(f"there is no {category} named {identifier!r}; choose from {choices}")
