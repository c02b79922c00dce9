"""Confines a third-party plugin's failure during analysis to the classes that depend on it."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from fxregistry.contract.arrays import Floats
from fxregistry.contract.components import FrontEnd
from fxregistry.contract.sources import PluginSource
from fxregistry.errors import PluginError, format_error, locate_function

_OWN_PACKAGES = {"fxplugins", "fxregistry", "contextlib", "concurrent"}


class FailureLog:
    """The failures of one analyser. Several threads may record them.

    `messages` has the first failure of each front end, by name, and that of the method under the key None.
    """

    def __init__(self) -> None:
        self.messages: dict[str | None, str] = {}

    def guard_front_end(self, front_end: FrontEnd, source: PluginSource) -> FrontEnd:
        """Return `front_end` with its output checked. After a failure it returns zeros, which are never reported."""
        if source.is_built_in:
            return front_end
        return replace(front_end, compute=partial(self._compute_checked, front_end, source))

    @contextmanager
    def guard(self, source: PluginSource, front_end_name: str | None = None) -> Iterator[None]:
        """Record and suppress an exception, unless `source` is built in."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if source.is_built_in:
                raise
            message = f"plugin {source} failed during analysis{_locate_error(error)}: {format_error(error)}"
            self.messages.setdefault(front_end_name, message)

    def _compute_checked(self, front_end: FrontEnd, source: PluginSource, samples: Floats) -> Floats:
        expected_shape = (front_end.grid.steps_in(samples), front_end.dimension)
        if front_end.name not in self.messages:
            with self.guard(source, front_end.name):
                # The samples are shared with other front ends, and the plugin may modify its argument.
                features = np.asarray(front_end.compute(samples.copy()))
                if features.shape != expected_shape:
                    problem = f"shape {features.shape}; expected (frames, dimension) = {expected_shape}"
                elif not np.isfinite(features).all():
                    problem = "NaN or infinite values"
                else:
                    return features
                raise PluginError(
                    f"front end {front_end.name} ({locate_function(front_end.compute)}) returned {problem}"
                )
        return np.zeros(expected_shape, np.float32)


def _locate_error(error: BaseException) -> str:
    """Return ` at FILE, line N` for the innermost frame in the plugin's package, or "" if there is none."""
    frames = [
        (str(frame.f_globals.get("__name__")).partition(".")[0], frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    plugin_package = next((package for package, _, _ in frames if package not in _OWN_PACKAGES), None)
    locations = [f" at {file_name}, line {line}" for package, file_name, line in frames if package == plugin_package]
    return locations[-1] if locations else ""
