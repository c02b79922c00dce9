"""Saving a figure under the output policy."""

import warnings
from pathlib import Path

lazy from matplotlib.figure import Figure

from fxplugins.outputs import check_output, replace_output

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_DOTS_PER_INCH = 150


def save_figure(figure: Figure, path: Path) -> None:
    """Write `figure` in the format that the suffix of `path` names."""
    check_output(path, suffixes=PLOT_SUFFIXES)
    with replace_output(path) as temporary_path, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(temporary_path, format=path.suffix.lower()[1:], dpi=_DOTS_PER_INCH)
