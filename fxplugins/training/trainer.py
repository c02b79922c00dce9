"""Training one class for any pack, with the trainer that the pack's method supplies."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from fxplugins.formats.label_intervals import normalise_label
from fxplugins.formats.review import LabelIntervals
from fxplugins.media.selection import DEFAULT_SELECTION, AudioSelection, NumberChoice
from fxplugins.training.dataset import load_files, load_reviewed_intervals
from fxplugins.training.front_ends import find_front_end
from fxplugins.training.sources import Paths
from fxregistry.contract.components import FrontEnd
from fxregistry.contract.sound_classes import Pack, SoundClass, check_label
from fxregistry.contract.training import Trainer, TrainingRequest, TrainingResult, TrainingSet
from fxregistry.errors import UsageError
from fxregistry.registry import Entry, Registry

_COLOURS = ("#cc79a7", "#d55e00", "#56b4e9", "#8e6bbf", "#a6761d", "#b8b000", "#e7298a", "#1b9e9e")


def train(
    label: str,
    examples: Paths,
    *,
    background: Paths = (),
    pack: str | None = None,
    front_end: str | None = None,
    highlight: bool | None = None,
    track: NumberChoice = None,
    channel: NumberChoice = None,
    registry: Registry | None = None,
) -> TrainingResult:
    """Learn a class from clips or labelled recordings, or adapt the bundled class of that label.

    `front_end` names a front end, or a pack that has it. `highlight` defaults to that of the class that is replaced,
    or else to False. Nothing is written: pass the result's `sound` to `write_class`.
    """
    registry = registry or Registry()
    selection = AudioSelection.parse(track, channel)

    def load_training_set(front_end: FrontEnd) -> TrainingSet:
        return load_files(label, examples, background, front_end, selection, registry)

    return _train_class(registry, label, pack, front_end, highlight, load_training_set)


def train_from_intervals(
    label: str,
    intervals: Mapping[Path, LabelIntervals],
    *,
    pack: str | None = None,
    selection: AudioSelection = DEFAULT_SELECTION,
    registry: Registry | None = None,
) -> TrainingResult:
    """Like `train`, from the reviewed intervals of each recording. Time without a verdict is not background."""

    def load_training_set(front_end: FrontEnd) -> TrainingSet:
        return load_reviewed_intervals(label, intervals, front_end, selection)

    return _train_class(registry or Registry(), label, pack, None, None, load_training_set)


def find_bundled_class(registry: Registry, pack: str, label: str) -> Entry | None:
    """Return the bundled class of `label`, ignoring case, even if a user's class replaces it."""
    for member in registry.members(pack):
        entry: Entry | None = member
        while entry and not entry.source.is_built_in:
            entry = entry.replaced
        if entry and normalise_label(entry.sound.label) == normalise_label(label):
            return entry
    return None


def _train_class(
    registry: Registry,
    label: str,
    pack_name: str | None,
    front_end_name: str | None,
    highlight: bool | None,
    load_training_set: Callable[[FrontEnd], TrainingSet],
) -> TrainingResult:
    check_label(label)
    pack = registry.pack(pack_name)
    trainer = registry.methods[pack.method].trainer
    if trainer is None:
        raise UsageError(f"the method {pack.method} of the pack {pack.name} has no trainer")
    bundled = find_bundled_class(registry, pack.name, label)
    original = bundled.sound if bundled else None
    if original and not trainer.adapt:
        raise UsageError(f"the classes of {pack.name} are trained together; use `fxplugins train-pack`")
    label = original.label if original else label
    front_end = _select_front_end(registry, pack, trainer, front_end_name, original)
    training_set = load_training_set(front_end)
    other_classes = tuple(entry.sound for entry in registry.members(pack.name) if entry.sound.label != label)
    request = TrainingRequest(label, training_set, pack, front_end, other_classes, registry.front_ends)
    example_count = len(training_set.examples)
    if trainer.adapt and original and original.front_end == front_end.name:
        result = trainer.adapt(original, request)
        # The user's saved cost ratio remains a setting, which `configure --reset` can undo.
        cost_ratio = bundled.own_cost_ratio if bundled else original.cost_ratio
        sound_class = replace(result.sound, description=f"Adapted to {example_count} examples", cost_ratio=cost_ratio)
    else:
        result = trainer.train(request)
        colour = original.colour if original else _COLOURS[zlib.crc32(label.encode()) % len(_COLOURS)]
        sound_class = replace(result.sound, description=f"Trained on {example_count} examples", colour=colour)
    if highlight is None:
        installed = registry.classes.get(sound_class.name)
        highlight = installed.sound.highlight if installed else False
    sound_class = replace(sound_class, highlight=highlight, replaces=bool(original))
    registry.check(sound_class)
    confusions = [each for each in result.confusions if not find_bundled_class(registry, pack.name, each.label)]
    return replace(result, sound=sound_class, notes=training_set.notes + result.notes, confusions=confusions)


def _select_front_end(
    registry: Registry, pack: Pack, trainer: Trainer, name: str | None, original: SoundClass | None
) -> FrontEnd:
    if name is None:
        return registry.front_ends[original.front_end if original else pack.front_end]
    front_end = find_front_end(registry, name)
    if front_end.name != pack.front_end and not trainer.any_front_end:
        raise UsageError(f"every class of {pack.name} uses the front end {pack.front_end}; omit --front-end or --pack")
    return front_end
