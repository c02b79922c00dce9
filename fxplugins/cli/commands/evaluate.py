"""`fxplugins evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from fxplugins.cli.console import print_warning
from fxplugins.cli.options import OnlyOption, OutputOption, split_names, write_output
from fxplugins.cli.report_options import CollarOption, FormatOption, JsonOption, ToleranceOption, choose_report_format
from fxplugins.evaluation.defaults import COLLAR, TOLERANCE
from fxplugins.outputs import check_distinct_outputs, check_output
from fxregistry.contract.components import Command
from fxregistry.errors import UsageError
lazy from fxplugins.evaluation.alignment import align_labels
lazy from fxplugins.evaluation.comparison import compare, get_last_end
lazy from fxplugins.evaluation.metrics import build_measures
lazy from fxplugins.evaluation.pairing import pair_recordings
lazy from fxplugins.evaluation.plots import PLOT_SUFFIXES, save_figure
lazy from fxplugins.evaluation.precision_recall import draw_curves
lazy from fxplugins.evaluation.report import render_json, render_tables


def _parse_group(text: str, known_labels: set[str]) -> tuple[str, list[str]]:
    name, _, members = text.partition("=")
    if not name.strip() or not split_names(members):
        raise UsageError(f"--group takes NAME=LABEL,..., such as crowd=applause,cheer; got {text!r}")
    return name.strip(), split_names(members, known_names=known_labels)


def evaluate_labels(
    context: typer.Context,
    reference: Annotated[
        Path, typer.Argument(metavar="REFERENCE", help="The reference labels: a file or a directory.")
    ],
    estimate: Annotated[Path, typer.Argument(metavar="ESTIMATE", help="The detections: a file or a directory.")],
    only: OnlyOption = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME=LABEL,...", help="Count these labels as one, on both sides.")
    ] = None,
    collar: CollarOption = COLLAR,
    tolerance: ToleranceOption = TOLERANCE,
    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The recordings' total duration, for PSDS.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw precision-recall curves: .png, .svg or .pdf.")
    ] = None,
    format_name: FormatOption = None,
    is_json: JsonOption = False,
    output: OutputOption = None,
) -> None:
    """Score detected labels against reference labels."""
    report_format = choose_report_format(format_name, is_json, output)
    if plot:
        check_output(plot, suffixes=PLOT_SUFFIXES)
        check_distinct_outputs(output, plot)
    recordings = pair_recordings(reference, estimate, context.obj, print_warning)
    check_output(output, (labels.path for each in recordings for labels in (each.reference, each.estimate)))
    pairs = [(each.reference.events, each.estimate.events) for each in recordings]
    is_duration_known = duration is not None or all(each.duration for each in recordings)
    if duration is None:
        duration = sum(each.duration or get_last_end(*pair) for each, pair in zip(recordings, pairs, strict=True))
    used_labels = {event.label for pair in pairs for events in pair for event in events}
    labels = split_names(*only or (), known_names=used_labels) or None
    groups = dict(_parse_group(text, used_labels) for text in group) if group else None
    comparison = compare(pairs, only=labels, groups=groups, collar=collar, tolerance=tolerance, duration=duration)
    if plot:
        save_figure(draw_curves(align_labels(pairs, labels, groups), build_measures(collar, tolerance)), plot)
    if report_format == "json":
        settings = {"collar": collar, "tolerance": tolerance}
        report = render_json(comparison, settings, is_duration_known=is_duration_known)
    else:
        report = render_tables(comparison, is_duration_known=is_duration_known)
    write_output(report, output, tag="evaluate")


COMMANDS = (Command("evaluate", evaluate_labels),)
