"""Precision-recall curves over thresholds on the estimated events' confidence."""

from collections.abc import Mapping, Sequence

import numpy as np
lazy from matplotlib.figure import Figure

from fxplugins.evaluation.alignment import AlignedPairs, Pair
from fxplugins.evaluation.metrics import CountFunction, Counts
from fxplugins.formats.text import replace_control_characters
from fxregistry.errors import UsageError

MAX_THRESHOLDS = 100
MAX_PLOTTED_LABELS = 30
_PLOTTED_MEASURES = ("time", "event")
_LINE_STYLES = ("-", "--", ":")
_COLOUR_COUNT = 10


def compute_curve(pairs: Sequence[Pair], label: str, count: CountFunction) -> dict[float, Counts]:
    """Return the counts by descending threshold: each distinct confidence, or MAX_THRESHOLDS quantiles of them."""
    thresholds = np.unique([event.confidence for _, estimate in pairs for event in estimate])
    if len(thresholds) > MAX_THRESHOLDS:
        thresholds = np.quantile(thresholds, np.linspace(0, 1, MAX_THRESHOLDS), method="nearest")
    curve = {}
    for threshold in reversed(thresholds.tolist()):
        curve[threshold] = Counts()
        for reference, estimate in pairs:
            curve[threshold] += count(reference, [event for event in estimate if event.confidence >= threshold], label)
    return curve


def draw_curves(aligned: AlignedPairs, measures: Mapping[str, CountFunction]) -> Figure:
    """Return one panel by time and one by event, with a curve for each of the reference's labels."""
    reference_labels = {event.label for reference, _ in aligned.pairs for event in reference}
    pairs_by_label = {label: pairs for label, pairs in aligned.split_by_label().items() if label in reference_labels}
    if not 0 < len(pairs_by_label) <= MAX_PLOTTED_LABELS:
        raise UsageError(
            f"a plot takes 1 to {MAX_PLOTTED_LABELS} reference labels, got {len(pairs_by_label)}; see --only"
        )
    figure = Figure((10, 4.4), layout="constrained")
    for measure, axes in zip(_PLOTTED_MEASURES, figure.subplots(1, len(_PLOTTED_MEASURES)), strict=True):
        for index, (label, pairs) in enumerate(pairs_by_label.items()):
            points = [
                each
                for each in compute_curve(pairs, label, measures[measure]).values()
                if each.hits + each.false_alarms
            ]
            # The marker is the estimate as given, with no event removed.
            axes.plot(
                [point.recall for point in points],
                [point.precision for point in points],
                linestyle=_LINE_STYLES[index // _COLOUR_COUNT],
                marker="o",
                markevery=[-1] if points else None,
            )
        axes.set(title=f"By {measure}", xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
    names = [replace_control_characters(label) or "(unnamed)" for label in pairs_by_label]
    legend = figure.legend(figure.axes[0].lines, names, loc="outside right upper", frameon=False, fontsize="small")
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
