"""`fxplugins tune`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fxplugins.cli.console import print_message, print_warning, report_failures
from fxplugins.cli.options import (
    ChannelOption,
    FastOption,
    OnlyOption,
    OutputOption,
    PackOption,
    TrackOption,
    analyse_input,
    create_detector,
    write_output,
)
from fxplugins.cli.report_options import CollarOption, FormatOption, JsonOption, ToleranceOption, choose_report_format
from fxplugins.evaluation.defaults import COLLAR, TOLERANCE
from fxplugins.outputs import check_output
from fxregistry.contract.components import Command
from fxregistry.errors import PluginError
lazy from fxplugins.evaluation.metrics import build_measures
lazy from fxplugins.evaluation.references import read_references
lazy from fxplugins.evaluation.report import render_tuning_json, render_tuning_table
lazy from fxplugins.evaluation.sweep import CostRatioSweep
lazy from fxplugins.evaluation.tuning import Objective, SweptRecording, TunedClass, choose_measure, tune_class
lazy from fxregistry.registry import Registry


def tune_cost_ratios(
    context: typer.Context,
    directory: Annotated[Path, typer.Argument(metavar="LABELLED_DIRECTORY", help="Recordings and their label files.")],
    pack: PackOption = None,
    only: OnlyOption = None,
    recall: Annotated[float | None, typer.Option(metavar="R", help="Maximise precision at this recall.")] = None,
    precision: Annotated[float | None, typer.Option(metavar="P", help="Maximise recall at this precision.")] = None,
    save: Annotated[bool, typer.Option("--save", help="Save the chosen cost ratios.")] = False,
    measure: Annotated[
        Literal["time", "window", "event", "onset", "boundary"] | None,
        typer.Option(help="As in `evaluate`.  [default: time, or event or onset for short sounds]"),
    ] = None,
    collar: CollarOption = COLLAR,
    tolerance: ToleranceOption = TOLERANCE,
    fast: FastOption = False,
    track: TrackOption = None,
    channel: ChannelOption = None,
    format_name: FormatOption = None,
    is_json: JsonOption = False,
    output: OutputOption = None,
) -> None:
    """Choose each class's cost ratio on your own labels: for the best F1, or a given recall or precision."""
    registry: Registry = context.obj
    report_format = choose_report_format(format_name, is_json, output)
    objective = Objective(recall, precision)
    measures = build_measures(collar, tolerance)
    pack_name = registry.pack(pack).name
    detector = create_detector(registry, pack_name, only)
    references = read_references(directory, [model.label for model in detector.models], registry, print_warning)
    check_output(output, (each.path for each in references.values()))
    reference_events = [each.events for each in references.values()]
    labels = {event.label for events in reference_events for event in events}
    classes = [sound_class for sound_class in detector.classes if sound_class.label in labels]
    sweep = CostRatioSweep(registry, classes, fast=fast)
    recordings: dict[str, list[SweptRecording]] = {label: [] for label in sweep.ratios}
    for path, reference in references.items():
        result = analyse_input(sweep.detector, str(path), track, channel)
        if result.failures:
            raise PluginError(f"{path}: a plugin failed, so nothing was tuned")
        for label, ratios in sweep.ratios.items():
            detections = {ratio: sweep.get_events(result, label, ratio) for ratio in ratios}
            recordings[label].append(SweptRecording(reference.events, detections))
    tuned = []
    for sound_class in classes:
        label = sound_class.label
        name = measure or choose_measure(reference_events, label, collar, is_instant=sound_class.instant)
        tuned.append(tune_class(label, sound_class.cost_ratio, recordings[label], objective, name, measures[name]))
    write_output((render_tuning_json if report_format == "json" else render_tuning_table)(tuned), output, tag="tune")
    _save_and_report(tuned, pack_name, registry, save=save)


def _save_and_report(tuned: list[TunedClass], pack_name: str, registry: Registry, *, save: bool) -> None:
    for each in tuned:
        if each.problem:
            print_warning(f"{each.label} keeps {each.current_ratio:g}: {each.problem}")
    changed = [each for each in tuned if not each.problem and each.best_ratio != each.current_ratio]
    if not changed:
        print_message("No cost ratio changes.")
    elif not save:
        print_message("Nothing was saved; add --save to use these cost ratios from now on.")
    else:
        for each in changed:
            report_failures(registry.set_cost_ratio(f"{pack_name}/{each.label}", each.best_ratio))
            print_message(f"Saved {pack_name}/{each.label}: {each.best_ratio:g} (was {each.current_ratio:g}).")


COMMANDS = (Command("tune", tune_cost_ratios),)
