"""The registration of the method `classic`, and the validation of its classes."""

import msgspec

from fxplugins.frontends.classic import GRID
from fxplugins.methods.bayes import check_decidable
from fxplugins.methods.classic.decision import SilenceThresholds
from fxregistry.contract.components import FrontEnd, Method
from fxregistry.contract.sound_classes import Pack, SoundClass
from fxregistry.contract.training import Trainer
from fxregistry.errors import PluginError
lazy from fxplugins.methods.classic.analyser import ClassicAnalyser
lazy from fxplugins.methods.classic.training import adapt_class, train_class


def _check_class(pack: Pack, sound_class: SoundClass, front_end: FrontEnd) -> None:
    check_decidable(sound_class)
    msgspec.convert(pack.settings, SilenceThresholds)
    if front_end.name != pack.front_end or front_end.grid != GRID:
        raise PluginError(f"{pack.name} uses the front end {pack.front_end}; run `fxplugins train --pack {pack.name}`")
    if (dimension := sound_class.hmm.dimension) != front_end.dimension:
        raise PluginError(f"its HMM has {dimension} dimensions; {front_end.name} gives {front_end.dimension}")


# The lambdas defer the lazy imports until the first call.
CLASSIC = Method(
    "classic",
    start=lambda setup: ClassicAnalyser(setup),
    check=_check_class,
    curves=("confidence", "attention"),
    trainer=Trainer(
        lambda request: train_class(request), adapt=lambda original, request: adapt_class(original, request)
    ),
)
