"""`fxplugins show`."""

from pathlib import Path
from typing import Annotated

import typer

from fxplugins.cli.console import print_table
from fxplugins.cli.options import NameArgument, get_registry
from fxregistry.contract.classifier import CLASSIFIER_METHOD
from fxregistry.contract.components import Command
from fxregistry.contract.sound_classes import Limits, Pack, SoundClass, compute_digest
from fxregistry.errors import UsageError
from fxregistry.registry import Entry
lazy from fxplugins.cli.class_table import print_classes
lazy from fxplugins.evaluation.score_plot import plot_scores
lazy from fxplugins.outputs import check_output


def show_class_or_pack(
    context: typer.Context,
    name: NameArgument,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plot the score distributions: .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Describe a class or a pack."""
    check_output(plot)
    registry = get_registry(context)
    is_pack = registry.is_pack_name(name)
    entries = registry.members(name) if is_pack else [registry.find(name)]
    pack = registry.pack(name if is_pack else entries[0].sound.pack)
    is_classifier = pack.method == CLASSIFIER_METHOD
    if plot:
        if is_classifier:
            raise UsageError(f"{pack.name} is a classifier, which has no fitted score distributions to plot")
        plot_scores([entry.sound for entry in entries], plot)
    if is_pack:
        _print_properties(_describe_pack(pack))
        print()
        print_classes(entries)
    else:
        sound_class = entries[0].sound
        model = {} if is_classifier else _describe_model(sound_class)
        _print_properties(_describe_entry(entries[0]) | model | {"digest": compute_digest(sound_class)})


def _print_properties(properties: dict[str, object]) -> None:
    print_table([[name, str(value)] for name, value in properties.items() if value != ""])


def _describe_pack(pack: Pack) -> dict[str, object]:
    properties = {"pack": pack.name, "description": pack.description, "method": pack.method}
    return {**properties, "front end": pack.front_end, **pack.settings}


def _describe_entry(entry: Entry) -> dict[str, object]:
    sound_class = entry.sound
    return {
        "name": sound_class.name,
        "description": sound_class.description,
        "state": "enabled" if entry.enabled else "disabled",
        "source": entry.source,
        "replaces": entry.replaced.source if entry.replaced else "",
        "colour": sound_class.colour,
        "highlight": "yes" if sound_class.highlight else "no",
        "cost ratio": f"{sound_class.cost_ratio:g}",
        "front end": sound_class.front_end,
    }


def _describe_model(sound_class: SoundClass) -> dict[str, object]:
    state_count, component_count, dimension = sound_class.hmm.means.shape
    defaults = vars(Limits())
    limits = {name: value for name, value in vars(sound_class.limits).items() if value != defaults[name]}
    properties: dict[str, object] = {
        "HMM": f"states {state_count}, Gaussians per state {component_count}, dimensions {dimension}",
        "prior": f"{sound_class.prior:.3g}",
        "limits": ", ".join(f"{name} {value:g}" for name, value in limits.items()),
    }
    if verifier := sound_class.verifier:
        properties["verifier"] = (
            f"{verifier.front_end}, logits {verifier.lower:g} to {verifier.upper:g}, weight {verifier.weight:g}"
        )
    for name, scores in (("scores within", sound_class.within), ("scores outside", sound_class.outside)):
        if scores:
            properties[name] = f"{scores.family}, mean {scores.mean:.3g}, deviation {scores.deviation:.3g}"
    return properties | sound_class.settings


COMMANDS = (Command("show", show_class_or_pack),)
