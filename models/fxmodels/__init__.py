"""The bundled front ends, packs and classes, registered as a third party's are."""

from pathlib import Path

import fxplugins
from fxplugins import DataFolder, FrontEnd, Register, hookimpl

_HERE = Path(__file__).parent
_PACKS = DataFolder(_HERE / "packs")


@hookimpl
def register_front_ends(register: Register[FrontEnd]) -> None:
    # Every released front end stays here, so that plugins trained on it keep working.
    for weights in sorted(_HERE.glob("front_ends/mel-cnn-*.npz")):
        register(fxplugins.create_mel_cnn_front_end(weights, is_wide="-wide-" in weights.name))
    for weights in sorted(_HERE.glob("front_ends/speech-encoder-*.npz")):
        register(fxplugins.create_speech_encoder_front_end(weights))
    register(fxplugins.create_classic_front_end(_HERE / "front_ends/classic-1.npz"))
    register(fxplugins.create_mfcc_front_end(_HERE / "front_ends/mfcc-1.npz"))
    for weights in sorted(_HERE.glob("front_ends/court-*.npz")):
        register(fxplugins.create_tennis_front_end(weights))


@hookimpl
def register_packs(register: Register[Path]) -> None:
    _PACKS.register_packs(register)


@hookimpl
def register_sound_classes(register: Register[Path]) -> None:
    _PACKS.register_sound_classes(register)
