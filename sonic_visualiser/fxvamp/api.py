"""`collect` and `describe`: a pack's Vamp outputs in Python, without a host or the native plugin."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from fxplugins import Registry, UsageError
from fxvamp.descriptor import LIBRARY, Descriptor, describe_pack
from fxvamp.features import extract_host_features
from fxvamp.outputs import EVENTS


def describe(plugin_key: str = "") -> Descriptor:
    """Return the outputs and parameters of `fxplugins:PACK`, of a bare pack name, or of the default pack."""
    return describe_pack(Registry(), _parse_key(plugin_key)[0])


def collect(
    data: str | os.PathLike[str] | ArrayLike,
    sample_rate: float | None = None,
    plugin_key: str = "",
    output: str = "",
    parameters: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """Analyse audio and return one output, as `vamp.collect` does.

    Parameters
    ----------
    data, sample_rate
        Samples, (n,) or (channels, n), and their rate; or a media file, with no rate.
    plugin_key
        `fxplugins:PACK`, `fxplugins:PACK:OUTPUT` or a pack's name; the default pack if empty.
    output
        An output's identifier; `events` if empty.
    parameters
        Values by identifier, such as `{"laughter-cost-ratio": 2}`.

    Returns
    -------
    dict
        `{"list": [feature, ...]}` for regions and instants, `{"vector": (step, values)}` for one curve, or
        `{"matrix": (step, values)}` for several. Times are floats, in seconds.
    """
    registry = Registry()
    pack, key_output = _parse_key(plugin_key)
    descriptor = describe_pack(registry, pack)
    selected = descriptor.get_output(output or key_output or EVENTS.identifier)
    rate = None if sample_rate is None else round(sample_rate)
    result = descriptor.create_detector(registry, parameters or {}).detect(data, rate=rate)
    for failure in result.failures:
        warnings.warn(failure, stacklevel=2)
    features = extract_host_features(selected, result)
    if selected.step and len(selected.bin_names) > 1:
        return {"matrix": (selected.step, features.values)}
    if selected.step:
        return {"vector": (selected.step, features.values[:, 0])}
    rows = zip(features.starts.tolist(), features.durations.tolist(), features.labels, features.values, strict=True)
    if selected.has_duration:
        return {"list": [dict(zip(("timestamp", "duration", "label", "values"), row, strict=True)) for row in rows]}
    return {"list": [{"timestamp": start, "label": label} for start, _, label, _ in rows]}


def _parse_key(key: str) -> tuple[str, str]:
    """Return the pack name and the output identifier in `key`; either may be empty."""
    match key.removeprefix("vamp:").split(":"):
        case [pack]:
            return pack, ""
        case [library, pack, *output] if library == LIBRARY and len(output) <= 1:
            return pack, "".join(output)
    raise UsageError(f"{key!r} is not a key of this library; give {LIBRARY}:PACK or {LIBRARY}:PACK:OUTPUT")
