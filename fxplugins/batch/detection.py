"""The job that runs a detector on each file."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fxplugins.batch.config_hash import compute_detector_hash
from fxplugins.batch.jobs import JobOutputs, Runner, Task
from fxplugins.detection.detector import Detector
from fxplugins.media.selection import AudioSelection, NumberChoice
from fxregistry.contract.results import Result
from fxregistry.errors import PluginError
from fxregistry.registry import Registry


@dataclass(frozen=True)
class DetectionJob:
    """Holds the options of a detector, so that each worker loads the models from its own registry."""

    detector_options: dict[str, Any]
    max_thread_count: int
    config_hash: str
    selection: AudioSelection

    def create_task(self, registry: Registry, thread_count: int) -> Task[Result]:
        options: dict[str, Any] = self.detector_options | {"workers": min(thread_count, self.max_thread_count)}
        detector = Detector(**options, registry=registry)
        if compute_detector_hash(detector) != self.config_hash:
            raise PluginError("the worker's models differ from those that the run started with")
        return partial(detector.detect, **self.selection.to_settings())


def detect_sources(
    runner: Runner, detector: Detector, sources: Sequence[str], track: NumberChoice = None, channel: NumberChoice = None
) -> JobOutputs[Result]:
    """Run `detector` on every source. The results are the same wherever `runner` computes them."""
    selection = AudioSelection.parse(track, channel)
    job = DetectionJob(detector.options, detector.workers, compute_detector_hash(detector), selection)
    with closing(runner.run(job, sources)) as outputs:
        for index, output in outputs:
            if isinstance(output, Result):
                # A cluster's workers have other paths for the source and for the plugins.
                output = replace(output, source=sources[index], models=detector.models)
            yield index, output
