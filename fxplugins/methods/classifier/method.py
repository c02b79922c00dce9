"""The `classifier` method's declaration, which is imported at every start."""

from fxplugins.methods.bayes import check_decidable
from fxregistry.contract.classifier import CLASSIFIER_METHOD
from fxregistry.contract.components import FrontEnd, Method
from fxregistry.contract.sound_classes import Pack, SoundClass
from fxregistry.errors import PluginError
lazy from fxplugins.methods.classifier.analyser import ClassifierAnalyser


def _check_class(pack: Pack, sound_class: SoundClass, front_end: FrontEnd) -> None:
    if sound_class.front_end != pack.front_end or sound_class.settings.get("column") not in range(front_end.dimension):
        raise PluginError(f"the classes of {pack.name} are its classifier's labels; choose another pack")
    check_decidable(sound_class)


CLASSIFIER = Method(
    CLASSIFIER_METHOD,
    start=lambda setup: ClassifierAnalyser(setup),
    check=_check_class,
    live=True,
    curves=("confidence", "attention"),
    independent_classes=True,
)
