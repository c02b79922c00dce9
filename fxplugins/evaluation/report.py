"""Rendering a comparison, or the result of tuning, as tables or as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from fxplugins.evaluation.comparison import Comparison, LabelScores
from fxplugins.evaluation.metrics import Counts, build_measures
from fxplugins.evaluation.tuning import TunedClass
from fxplugins.formats.label_intervals import FRAME_SECONDS
from fxplugins.formats.text import format_table
from fxplugins.times import format_time

_MEASURES = tuple(build_measures())
_METRIC_TITLES = {"recall": "recall", "precision": "precision", "f1": "F1"}


def render_tables(comparison: Comparison, *, is_duration_known: bool = True) -> str:
    sections = [f"{name} stands for any of {', '.join(members)}.\n" for name, members in comparison.groups.items()]
    sections.append(_render_measures(comparison) if comparison.labels else "Neither side has any events.\n")
    scores = ", ".join(f"{name.upper()} {_format_metric(value)}" for name, value in comparison.psds.items())
    remark = "" if is_duration_known else " (up to the last events; --duration gives the true length)"
    sections.append(
        f"Frame error rate: {comparison.frame_error_rate:.2%}\n{scores} in {format_time(comparison.duration)}{remark}\n"
    )
    names = [_format_label(label) for label in (*comparison.labels, None)]
    matrix = zip(names, _build_confusion_matrix(comparison), strict=True)
    rows = [["", *names], *([name, *(f"{seconds:.1f}" for seconds in row)] for name, row in matrix)]
    sections.append(f"Confusion in seconds, with the reference down and the estimate across:\n{format_table(rows)}")
    return "\n".join(sections)


def render_json(comparison: Comparison, settings: dict[str, float], *, is_duration_known: bool = True) -> str:
    document = {
        "format": 1,
        "recordings": comparison.recordings,
        "settings": settings | {"groups": comparison.groups},
        "labels": {label: _encode_scores(scores) for label, scores in comparison.labels.items()},
        "mean": {measure: {name: comparison.mean(measure, name) for name in _METRIC_TITLES} for measure in _MEASURES},
        "frame_error_rate": comparison.frame_error_rate,
        "psds": comparison.psds | {"duration": comparison.duration, "is_duration_known": is_duration_known},
        "confusion": {"labels": [*comparison.labels, None], "seconds": _build_confusion_matrix(comparison)},
    }
    return json.dumps(document, indent=1) + "\n"


def render_tuning_table(classes: Sequence[TunedClass]) -> str:
    rows = [["label", "measure", "events", "setting", "cost ratio", *_METRIC_TITLES.values()]]
    for tuned in classes:
        settings = (
            ("current", f"{tuned.current_ratio:g}", tuned.current),
            ("best", f"{tuned.best_ratio:g}", tuned.best),
            ("cross-validated", "", tuned.held_out),
        )
        for name, ratio, counts in settings:
            metrics = map(_format_metric, _get_count_metrics(counts).values())
            rows.append([tuned.label, tuned.measure, str(tuned.reference_events), name, ratio, *metrics])
    return format_table(rows)


def render_tuning_json(classes: Sequence[TunedClass]) -> str:
    labels = {
        tuned.label: {
            "measure": tuned.measure,
            "reference_events": tuned.reference_events,
            "current": {"cost_ratio": tuned.current_ratio} | _get_count_metrics(tuned.current),
            "best": {"cost_ratio": tuned.best_ratio} | _get_count_metrics(tuned.best),
            "cross_validated": _get_count_metrics(tuned.held_out),
            "problem": tuned.problem or None,
        }
        for tuned in classes
    }
    return json.dumps({"format": 1, "labels": labels}, indent=1) + "\n"


def _render_measures(comparison: Comparison) -> str:
    rows = [["measure", "label", *_METRIC_TITLES.values(), "hits", "false alarms", "misses"]]
    for measure in _MEASURES:
        for label, scores in comparison.labels.items():
            counts = asdict(scores.counts[measure]).values()
            amounts = [f"{count * FRAME_SECONDS:.2f} s" if measure == "time" else str(count) for count in counts]
            metrics = map(_format_metric, _get_metrics(scores, measure).values())
            rows.append([measure, _format_label(label), *metrics, *amounts])
        if len(comparison.labels) > 1:
            means = (_format_metric(comparison.mean(measure, name)) for name in _METRIC_TITLES)
            rows += [[measure, "(mean)", *means, "", "", ""], [""] * len(rows[0])]
    return format_table(rows).rstrip() + "\n"


def _encode_scores(scores: LabelScores) -> dict[str, object]:
    measures = {measure: _get_metrics(scores, measure) | asdict(scores.counts[measure]) for measure in _MEASURES}
    return {"reference_events": scores.reference_events, "estimated_events": scores.estimated_events, **measures}


def _get_metrics(scores: LabelScores, measure: str) -> dict[str, float | None]:
    return _get_count_metrics(scores.counts[measure] if scores.is_scored(measure) else None)


def _get_count_metrics(counts: Counts | None) -> dict[str, float | None]:
    return {name: getattr(counts, name) if counts else None for name in _METRIC_TITLES}


def _build_confusion_matrix(comparison: Comparison) -> list[list[float]]:
    labels = [*comparison.labels, None]
    return [[comparison.confusion.get((expected, actual), 0.0) for actual in labels] for expected in labels]


def _format_metric(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _format_label(label: str | None) -> str:
    return "(none)" if label is None else label or "(unnamed)"
