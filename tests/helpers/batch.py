"""A plugin and a job for tests of batches."""

import os
from dataclasses import dataclass
from pathlib import Path

# A plugin that injects a fault according to the input's file name.
FAULT_PLUGIN = """
import os, signal, time
import fxplugins

detect = fxplugins.Detector.detect

def detect_with_faults(self, source, **options):
    if "crash" in os.path.basename(source):
        os.kill(os.getpid(), signal.SIGKILL)
    if "once" in os.path.basename(source) and not os.path.exists(source + ".killed"):
        open(source + ".killed", "w").close()
        os.kill(os.getpid(), signal.SIGKILL)
    if "raise" in os.path.basename(source):
        raise ZeroDivisionError("by a plugin")
    if "slow" in os.path.basename(source):
        open(source + ".started", "w").close()
        time.sleep(200)
    return detect(self, source, **options)

fxplugins.Detector.detect = detect_with_faults

@fxplugins.hookimpl
def register_writers(register):
    pass
"""


@dataclass(frozen=True)
class FileSizeJob:
    """Returns each file's size, with the worker's home directory and process id."""

    pack: str | None = None

    def create_task(self, registry, thread_count):
        registry.pack(self.pack)
        return lambda source: (Path(source).stat().st_size, registry.home, os.getpid())
