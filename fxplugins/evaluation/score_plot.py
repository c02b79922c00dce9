"""A class's two score distributions and its threshold, as in the first paper's Figure 3."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from fxplugins.evaluation.plots import save_figure
from fxplugins.formats.text import replace_control_characters
from fxplugins.methods.bayes import LikelihoodRatio, get_distributions
from fxregistry.contract.sound_classes import SoundClass
from fxregistry.errors import UsageError

_DEVIATION_COUNT = 4
_POINT_COUNT = 1000


def plot_scores(classes: Sequence[SoundClass], path: Path) -> None:
    """Write a figure with one panel for each class, in the format that the suffix names."""
    save_figure(draw_scores(classes), path)


def draw_scores(classes: Sequence[SoundClass]) -> Figure:
    scored = [sound_class for sound_class in classes if sound_class.within and sound_class.outside]
    if not scored:
        raise UsageError("there are no score distributions to draw; a sequence pack's classes have none")
    figure = Figure((7, 0.6 + 3 * len(scored)), layout="constrained")
    for sound_class, axes in zip(scored, figure.subplots(len(scored), squeeze=False)[:, 0], strict=True):
        _draw_panel(sound_class, axes)
    return figure


def _draw_panel(sound_class: SoundClass, axes: Axes) -> None:
    within, outside = get_distributions(sound_class)
    threshold = LikelihoodRatio(sound_class).find_min_score(sound_class.threshold)
    limits = [
        distribution.mean + side * _DEVIATION_COUNT * distribution.deviation
        for distribution in (within, outside)
        for side in (-1, 1)
    ]
    limits += [threshold + side * outside.deviation for side in (-1, 1) if np.isfinite(threshold)]
    scores = np.linspace(min(limits), max(limits), _POINT_COUNT)
    for name, distribution, colour in (("outside", outside, "#777777"), ("within", within, sound_class.colour)):
        density = np.exp(distribution.log_density(scores)) * (
            distribution.family != "gamma" or scores < distribution.ceiling
        )
        axes.plot(scores, density, color=colour, label=f"{name} the class ({distribution.family.title()})")
        axes.fill_between(scores, density, color=colour, alpha=0.2)
    setting = f"at cost ratio {sound_class.cost_ratio:g}"
    if np.isfinite(threshold):
        axes.axvline(threshold, color="black", linestyle="--", label=f"threshold {threshold:.3g}, {setting}")
    else:
        axes.plot([], [], " ", label=f"{'no' if threshold > 0 else 'every'} score passes {setting}")
    axes.set_title(replace_control_characters(sound_class.name), parse_math=False)
    axes.set(xlabel="window score", ylabel="density", xlim=(scores[0], scores[-1]), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize="small")
