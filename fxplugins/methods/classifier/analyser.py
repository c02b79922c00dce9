"""Decides a classifier's probabilities with the tracking and the Bayes rule of the other methods."""

import numpy as np

from fxplugins.methods.bayes import compute_attention
from fxplugins.methods.tracking import EventTracker
from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import Grid, Setup
from fxregistry.contract.results import Change, Curve, Findings

# Keeps logits finite, and within the range that the likelihood ratio tabulates.
_MIN_PROBABILITY = 1e-7


class ClassifierAnalyser:
    """Frame i covers the time from i to i + 1 hops, and its score is the logit of the class's probability."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._front_ends = {each.front_end: setup.front_ends[each.front_end] for each in setup.classes}
        self.grid = max((each.grid for each in self._front_ends.values()), key=lambda grid: (grid.before, grid.after))
        self._trackers = [
            EventTracker(each, self.grid.step, setup.min_duration, is_centred=False) for each in setup.classes
        ]
        # Edges are where the probability crosses 0.5, or the Bayes threshold if that is lower.
        self._edge_logits = [min(sound_class.threshold, 0.0) for sound_class in setup.classes]
        self._curve_rows: list[Floats] = [np.empty((0, 1 + len(setup.classes)), np.float32)]

    def measure(self, samples: Floats) -> Floats:
        """Return (frames, 1 + classes) values: the energy, then each class's probability."""
        hops = self.grid.narrowed(samples, Grid(self.grid.rate, self.grid.hop)).reshape(-1, self.grid.hop)
        outputs = {
            name: front_end.compute(self.grid.narrowed(samples, front_end.grid)).clip(0, 1)
            for name, front_end in self._front_ends.items()
        }
        probabilities = [outputs[each.front_end][:, each.settings["column"]] for each in self._setup.classes]
        return np.column_stack([np.vecdot(hops, hops) / self.grid.hop, *probabilities])

    def push(self, rows: Floats) -> list[Change]:
        if self._setup.curves:
            self._curve_rows.append(rows)
        probabilities = rows[:, 1:].T.astype(np.float64).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        logits = np.log(probabilities / (1 - probabilities))
        return [
            change
            for tracker, scores, edge_logit in zip(self._trackers, logits, self._edge_logits, strict=True)
            for change in tracker.push(scores - edge_logit, scores)
        ]

    def finish(self, duration: float) -> Findings:
        events = [event for tracker in self._trackers for event in tracker.finish(duration)]
        curves = []
        if self._setup.curves:
            energy, *confidences = np.concatenate(self._curve_rows).T
            for sound_class, confidence in zip(self._setup.classes, confidences, strict=True):
                attention = compute_attention(energy, confidence)
                curves.append(Curve(sound_class.label, "confidence", self.grid.step, confidence))
                curves.append(Curve(sound_class.label, "attention", self.grid.step, attention))
        return Findings(tuple(events), tuple(curves))
