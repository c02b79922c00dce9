"""The registration of the method `sequence`, and the validation of its packs and classes."""

lazy import numpy as np

from fxplugins.frontends.mfcc import HOP, RATE
from fxplugins.methods.sequence.background import decode_background
from fxplugins.methods.sequence.rallies import RALLY_LAYER, RALLY_VALUES
from fxplugins.methods.sequence.roles import get_roles
from fxplugins.methods.sequence.settings import METHOD, ClassSettings, PackSettings, parse_settings
from fxregistry.contract.components import FrontEnd, Method
from fxregistry.contract.sound_classes import Pack, SoundClass
from fxregistry.contract.training import Trainer
from fxregistry.errors import PluginError
lazy from fxplugins.methods.sequence.analyser import SequenceAnalyser
lazy from fxplugins.methods.sequence.training.add_class import train_class

_NGRAM_ORDERS = {"bigram_counts": 2, "trigram_counts": 3, "mapping_counts": 4}
_MAX_WEIGHT = 1e4


def check_front_end(front_end: FrontEnd) -> None:
    if (front_end.grid.rate, front_end.grid.hop) != (RATE, HOP):
        raise PluginError(
            f"a sequence pack needs a hop of {HOP} samples at {RATE} Hz; "
            f"{front_end.name} has {front_end.grid.hop} at {front_end.grid.rate} Hz"
        )


def _find_invalid_arrays(pack: Pack, front_end: FrontEnd) -> list[str]:
    background = decode_background(pack)
    arrays = pack.arrays
    class_count = len(parse_settings(pack.settings, PackSettings).labels) + (background is not None)
    names = ["background"] if background and background.hmm.dimension != front_end.dimension else []
    for name, order in _NGRAM_ORDERS.items():
        counts = arrays.get(name, np.zeros((0, order + 1), int))
        is_table = counts.shape[1:] == (order + 1,) and counts.dtype.kind in "iu"
        if not is_table or counts.min(initial=0) < 0 or counts[:, :-1].max(initial=-1) >= class_count:
            names.append(name)
    shapes = {"max_entropy_labels": (3, *[class_count] * 2), "max_entropy_pairs": (2, *[class_count] * 3)}
    if shapes.keys() & arrays.keys():
        for name, shape in shapes.items():
            if name not in arrays or arrays[name].shape != shape or not (np.abs(arrays[name]) < _MAX_WEIGHT).all():
                names.append(name)
    return names


def _check_class(pack: Pack, sound_class: SoundClass, front_end: FrontEnd) -> None:
    if front_end.name != pack.front_end:
        raise PluginError(f"{pack.name} uses the front end {pack.front_end}; run `fxplugins train --pack {pack.name}`")
    check_front_end(front_end)
    if names := _find_invalid_arrays(pack, front_end):
        raise PluginError(f"the {names[0]} of {pack.name} does not fit its labels and front end; train the pack again")
    parse_settings(sound_class.settings, ClassSettings)
    hmm = sound_class.hmm
    if hmm.dimension != front_end.dimension:
        raise PluginError(f"its HMM has {hmm.dimension} dimensions; {front_end.name} gives {front_end.dimension}")
    exits = sound_class.arrays.get("exits", np.ones(hmm.states))
    if exits.shape != (hmm.states,) or not ((exits >= 0) & (exits <= 1)).all():
        raise PluginError(f"exits must contain a number from 0 to 1 for each of the {hmm.states} states")


def _get_layers(pack: Pack) -> dict[str, tuple[str, ...]]:
    return {RALLY_LAYER: RALLY_VALUES} if pack.settings.get("strokes") else {}


# The lambdas defer the lazy imports until the first call.
SEQUENCE = Method(
    METHOD,
    start=lambda setup: SequenceAnalyser(setup),
    check=_check_class,
    curves=("confidence", "attention"),
    layers=_get_layers,
    roles=get_roles,
    trainer=Trainer(lambda request: train_class(request)),
)
