"""Extracts the features of one Vamp output from a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fxplugins import Curve, Event, Result
from fxvamp.outputs import Output

_ERROR_DURATION_SECONDS = 1.0


@dataclass(frozen=True)
class Features:
    """Times are in seconds, and `values` has shape (features, bins)."""

    starts: NDArray[np.float64]
    durations: NDArray[np.float64]
    values: NDArray[np.float32]
    labels: list[str]


def extract_features(output: Output, result: Result) -> Features:
    """Return an output's features. A class that is not in `result` has none, or a bin of zeros in a grid."""
    if output.step:
        return _create_curve_features(output.step, _stack_curves(output, output.step, result, 0.0))
    return _create_event_features(output, _select_events(output, result))


def extract_host_features(output: Output, result: Result) -> Features:
    """Return the features for a host, with `result.failures` reported in the data, since Vamp has no error status.

    Each failure is a feature labelled `ERROR: ...` on every event output, and a failed class's curve is NaN.
    """
    if not result.failures:
        return extract_features(output, result)
    if output.step:
        values = _stack_curves(output, output.step, result, np.nan)
        return _create_curve_features(output.step, values if len(values) else _create_nan_row(output))
    errors = [Event(0, _ERROR_DURATION_SECONDS, f"ERROR: {failure}", 0) for failure in result.failures]
    return _create_event_features(output, [*errors, *_select_events(output, result)])


def _select_events(output: Output, result: Result) -> list[Event]:
    events = result.layers.get(output.source, ()) if output.source else result.events
    labels = set(output.labels)
    return [event for event in events if not labels or event.label in labels]


def _create_event_features(output: Output, events: Sequence[Event]) -> Features:
    values = [[event.values.get(name, event.confidence) for name in output.bin_names] for event in events]
    return Features(
        np.array([event.start for event in events], np.float64),
        np.array([event.duration for event in events], np.float64),
        np.array(values, np.float32).reshape(len(events), len(output.bin_names)),
        [event.label for event in events],
    )


def _create_curve_features(step: float, values: NDArray[np.float32]) -> Features:
    return Features(np.arange(len(values), dtype=np.float64) * step, np.zeros(len(values)), values, [""] * len(values))


def _create_nan_row(output: Output) -> NDArray[np.float32]:
    return np.full((1, len(output.labels)), np.nan, np.float32)


def _stack_curves(output: Output, step: float, result: Result, missing_value: float) -> NDArray[np.float32]:
    """Return the output's curves as shape (frames, labels), with `missing_value` for a label that has no curve."""
    indices = {label: index for index, label in enumerate(output.labels)}
    columns = {
        indices[curve.label]: _resample_curve(curve, step)
        for curve in result.curves
        if curve.kind == output.source and curve.label in indices
    }
    values = np.zeros((max(map(len, columns.values()), default=0), len(indices)), np.float32)
    values[:, [index for index in indices.values() if index not in columns]] = missing_value
    for index, column in columns.items():
        values[: len(column), index] = column
    return values


def _resample_curve(curve: Curve, step: float) -> NDArray[np.floating]:
    # A running host keeps the step from the manifest that it loaded, even if the pack has been retrained since.
    if curve.step == step or not len(curve.values):
        return curve.values
    times = np.arange(len(curve.values)) * curve.step
    return np.asarray(np.interp(np.arange(0, times[-1] + step / 2, step), times, curve.values))
