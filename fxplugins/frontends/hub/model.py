"""`HubModel`: pinned weights, from which a plugin creates a classifier or a front end."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fxregistry.contract.arrays import Floats
from fxregistry.contract.classifier import Classifier
from fxregistry.contract.components import FrontEnd, Grid
from fxregistry.errors import PluginError
lazy from fxplugins.frontends.hub.loading import check_models_extra, resolve_model
lazy from fxplugins.frontends.hub.networks import AudioClassifier, WindowEncoder

type Activation = Literal["sigmoid", "softmax"]

_CLASSIFIER_BATCH_SIZE = 8


@dataclass(frozen=True, kw_only=True)
class HubModel:
    """A transformers model that is loaded from `directory` on first use. `add-model` writes plugins that use it.

    `source` and `revision` name the hub model and its commit, which is downloaded if `directory` is absent.
    `revision` is "" for a model that came from a local directory. `digest` is a hash of the model's files.
    """

    source: str
    revision: str
    digest: str
    directory: Path

    def create_classifier(
        self,
        name: str,
        *,
        labels: Sequence[str],
        highlights: Collection[str] | None,
        activation: Activation,
        sample_rate: int,
        window_seconds: float,
        hop_seconds: float,
    ) -> Classifier:
        """Return the model as a classifier, which applies `activation` to its logits."""
        return Classifier(
            name,
            labels,
            self._defer_loading(lambda directory: AudioClassifier(directory, activation).predict),
            sample_rate,
            window_seconds,
            hop_seconds,
            description=f"{self.source} ({(self.revision or self.digest)[:12]})",
            highlights=highlights,
            batch_size=_CLASSIFIER_BATCH_SIZE,
            version=f"{self.digest}-{activation}",
        )

    def create_front_end(
        self, name: str, *, dimension: int, layer: int, sample_rate: int, window_samples: int, hop_samples: int
    ) -> FrontEnd:
        """Return a front end that encodes the window around each hop with the model's first `layer` layers."""
        context_samples = window_samples - hop_samples
        grid = Grid(sample_rate, hop_samples, context_samples // 2, context_samples - context_samples // 2)
        compute = self._defer_loading(lambda directory: WindowEncoder(directory, layer, grid).compute_features)
        return FrontEnd(name, dimension, grid, compute)

    def _defer_loading(self, load: Callable[[Path], Callable[[Floats], Floats]]) -> Callable[[Floats], Floats]:
        """Return a function that loads the network once and runs it under a lock, since torch has its own threads."""
        lock = threading.Lock()
        network: Callable[[Floats], Floats] | None = None

        def run_network(samples: Floats) -> Floats:
            nonlocal network
            with lock:
                network = network or load(self._locate_files())
                return network(samples)

        return run_network

    def _locate_files(self) -> Path:
        check_models_extra()
        if self.directory.is_dir():
            return self.directory
        if not self.revision:
            raise PluginError(f"{self.directory} is missing; run `fxplugins add-model` on {self.source} again")
        return resolve_model(self.source, self.revision).directory
