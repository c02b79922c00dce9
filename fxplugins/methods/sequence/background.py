"""The class of unlabelled time. It is stored in the pack's arrays, so it cannot be disabled and has no events."""

from dataclasses import fields

from fxregistry.contract.arrays import Arrays
from fxregistry.contract.hmm import Hmm
from fxregistry.contract.sound_classes import Pack, SoundClass
from fxregistry.errors import PluginError

BACKGROUND_LABEL = "(unlabelled)"
_ARRAY_PREFIX = "background_"


def encode_background(hmm: Hmm) -> Arrays:
    """Return the pack arrays that store the background's HMM."""
    return {_ARRAY_PREFIX + name: values for name, values in vars(hmm).items()}


def decode_background(pack: Pack) -> SoundClass | None:
    """Return the pack's background class, or None if all of its training time was labelled."""
    arrays = [pack.arrays[name] for field in fields(Hmm) if (name := _ARRAY_PREFIX + field.name) in pack.arrays]
    if not arrays:
        return None
    if len(arrays) < len(fields(Hmm)):
        raise PluginError(f"the background of {pack.name} lacks some of its arrays; train the pack again")
    return SoundClass(BACKGROUND_LABEL, Hmm(*arrays), front_end=pack.front_end, pack=pack.name)
