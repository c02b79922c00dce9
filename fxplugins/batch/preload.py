"""Imported only by the fork server, so that its workers start with the slow imports done."""

import signal
from importlib import import_module

from fxplugins.runtime import configure_process

# Third-party plugins are not preloaded: one may start threads, which makes forking unsafe.
_MODULE_NAMES = (
    "av",
    "zipfile",
    "fxplugins.batch.processes",
    "fxplugins.batch.detection",
    "fxplugins.media.audio.decoding",
    "fxplugins.frontends.mel",
    "fxplugins.frontends.mel_cnn",
    "fxplugins.frontends.speech_encoder",
    "fxplugins.methods.catalog",
    "fxplugins.methods.highlights.analyser",
    "fxplugins.methods.highlights.verification",
    "fxplugins.methods.hmm_scoring",
    "fxplugins.methods.tracking",
    "fxplugins.builtin",
    "fxregistry.storage.directories",
    "fxregistry.storage.manifests",
    "fxmodels",
)

# The parent process handles Ctrl-C.
signal.signal(signal.SIGINT, signal.SIG_IGN)
with configure_process():
    for module_name in _MODULE_NAMES:
        import_module(module_name)
