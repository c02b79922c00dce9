"""Converts a `Classifier` to the front end, pack and classes that the rest of the product works with."""

import threading
from itertools import batched, cycle
lazy import hashlib

lazy import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.contract.classifier import CLASSIFIER_METHOD, Classifier
from fxregistry.contract.components import FrontEnd, Grid
from fxregistry.contract.distributions import ScoreDistribution
from fxregistry.contract.hmm import Hmm
from fxregistry.contract.sound_classes import Pack, SoundClass
from fxregistry.errors import PluginError, locate_function

# A class's score is the logit of its probability. For Gaussians at +m and -m with variance 2m, the log-likelihood
# ratio equals the score, so the Bayes rule's posterior is the classifier's own probability.
_WITHIN = ScoreDistribution("gaussian", mean=8.0, deviation=4.0)
_OUTSIDE = ScoreDistribution("gaussian", mean=-8.0, deviation=4.0)
# Okabe and Ito's palette, which is distinguishable with colour vision deficiencies.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#f0e442")
_PROBABILITY_TOLERANCE = 1e-4


class _WindowPredictor:
    """Maps samples on `grid` to (frames, labels) probabilities. Each window is centred on its hop."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._lock = threading.Lock()
        overlap = classifier.window_samples - classifier.hop_samples
        self.grid = Grid(classifier.sample_rate, classifier.hop_samples, overlap // 2, overlap - overlap // 2)

    def __call__(self, samples: Floats) -> Floats:
        length = self._classifier.window_samples
        starts = range(0, len(samples) - length + 1, self.grid.hop)
        probabilities = [np.empty((0, len(self._classifier.labels)), np.float32)]
        with self._lock:
            for batch in batched(starts, self._classifier.batch_size, strict=False):
                windows = np.array([samples[start : start + length] for start in batch], np.float32)
                probabilities.append(self._predict(windows))
        return np.concatenate(probabilities)

    def _predict(self, windows: Floats) -> Floats:
        predict = self._classifier.predict
        probabilities = np.array(predict(windows), np.float32)
        expected_shape = (len(windows), len(self._classifier.labels))
        if probabilities.shape != expected_shape:
            problem = f"shape {probabilities.shape}; expected (windows, labels) = {expected_shape}"
        elif not (np.abs(probabilities - 0.5) <= 0.5 + _PROBABILITY_TOLERANCE).all():
            problem = f"values from {probabilities.min():g} to {probabilities.max():g}; expected probabilities, 0 to 1"
        else:
            return probabilities
        raise PluginError(f"predict ({locate_function(predict)}) returned {problem}")


def create_front_end(classifier: Classifier) -> FrontEnd:
    """Return a front end whose features are the classifier's probabilities."""
    predictor = _WindowPredictor(classifier)
    return FrontEnd(_get_front_end_name(classifier), len(classifier.labels), predictor.grid, predictor)


def create_pack(classifier: Classifier) -> Pack:
    return Pack(
        classifier.name,
        method=CLASSIFIER_METHOD,
        front_end=_get_front_end_name(classifier),
        description=classifier.description,
        settings={name: getattr(classifier, name) for name in ("sample_rate", "window_seconds", "hop_seconds")},
    )


def create_classes(classifier: Classifier) -> list[SoundClass]:
    """Return one class for each label. `settings["column"]` is the label's index in the front end's features."""
    score_model = Hmm(*(np.array(each) for each in ([1], [[1]], [[1]], [[[_WITHIN.mean]]], [[[_WITHIN.deviation**2]]])))
    front_end_name = _get_front_end_name(classifier)
    highlights = set(classifier.labels if classifier.highlights is None else classifier.highlights)
    return [
        SoundClass(
            label,
            score_model,
            front_end=front_end_name,
            pack=classifier.name,
            colour=colour,
            within=_WITHIN,
            outside=_OUTSIDE,
            cost_ratio=classifier.cost_ratios.get(label, 1.0),
            highlight=label in highlights,
            settings={"column": column},
        )
        for (column, label), colour in zip(enumerate(classifier.labels), cycle(_COLOURS))
    ]


def _get_front_end_name(classifier: Classifier) -> str:
    identity = (classifier.labels, classifier.sample_rate, classifier.window_samples, classifier.hop_samples)
    return f"{classifier.name}-{hashlib.sha256(repr((identity, classifier.version)).encode()).hexdigest()[:8]}"
