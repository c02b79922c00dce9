"""Detection at many cost ratios, with each recording decoded and measured once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from fxplugins.detection.detector import Detector
from fxplugins.methods.spool import Spool
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import Method, Setup
from fxregistry.contract.results import Change, Event, Findings, Result
from fxregistry.contract.sound_classes import SoundClass
from fxregistry.registry import Registry

_FINE_RATIOS = (*(round(digits * 10**power, 4) for power in range(-3, 3) for digits in (1, 1.5, 2, 3, 5, 7)), 1000.0)
# Classes that compete need a run of the method for each class and ratio.
_COARSE_RATIOS = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0)
_REPLAY_FRAMES = 4096


class CostRatioSweep:
    """`detector` finds `classes` at each of their `ratios`, and `get_events` extracts those from its result.

    Where the classes of a pack compete, one class is varied at a time while the others keep their ratios.
    """

    def __init__(self, registry: Registry, classes: Sequence[SoundClass], *, fast: bool = False) -> None:
        # A private registry, because its method is replaced.
        registry = Registry(registry.home)
        pack = registry.pack(classes[0].pack)
        method = registry.methods[pack.method]
        grid = _FINE_RATIOS if method.independent_classes else _COARSE_RATIOS
        self.ratios = {each.label: sorted({*map(float, grid), each.cost_ratio}) for each in classes}
        settings = [{each.label: each.cost_ratio for each in classes}]
        if method.independent_classes:
            settings += [dict.fromkeys(self.ratios, float(ratio)) for ratio in grid]
        else:
            settings += [{each.label: ratio} for each in classes for ratio in grid if ratio != each.cost_ratio]
        registry.methods[method.name] = replace(method, start=lambda setup: _SweepAnalyser(method, setup, settings))
        names = [each.name for each in classes]
        self.detector = Detector(pack.name, only=names, curves=False, fast=fast, registry=registry)

    @staticmethod
    def get_events(result: Result, label: str, ratio: float) -> tuple[Event, ...]:
        return result.layers[_get_layer_name(label, ratio)]


class _SweepAnalyser:
    """Spools the measured rows, and replays them to one analyser for each mapping of labels to cost ratios."""

    def __init__(self, method: Method, setup: Setup, settings: Iterable[Mapping[str, float]]) -> None:
        self._method = method
        self._setup = setup
        self._settings = settings
        self._spool: Spool | None = None
        self._analyser = method.start(setup)
        self.grid = self._analyser.grid

    def measure(self, samples: Floats) -> Floats:
        return self._analyser.measure(samples)

    def push(self, rows: Floats) -> list[Change]:
        if self._spool is None:
            self._spool = Spool(rows.shape[1])
        self._spool.append(rows)
        return []

    def finish(self, duration: float) -> Findings:
        layers = {}
        for ratios in self._settings:
            events = self._replay_rows(ratios, duration)
            for label in ratios.keys() & {each.label for each in self._setup.classes}:
                layers[_get_layer_name(label, ratios[label])] = tuple(each for each in events if each.label == label)
        return Findings((), layers=layers)

    def _replay_rows(self, ratios: Mapping[str, float], duration: float) -> Sequence[Event]:
        classes = (replace(each, cost_ratio=ratios.get(each.label, each.cost_ratio)) for each in self._setup.classes)
        analyser = self._method.start(replace(self._setup, classes=tuple(classes)))
        if self._spool is not None:
            for start in range(0, len(self._spool), _REPLAY_FRAMES):
                analyser.push(self._spool.read(start, start + _REPLAY_FRAMES))
        return analyser.finish(duration).events


def _get_layer_name(label: str, ratio: float) -> str:
    return f"{label}={float(ratio)!r}"
