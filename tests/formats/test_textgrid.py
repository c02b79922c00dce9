"""TextGrid files, with praatio as the independent reader and writer."""

import pytest
from praatio import textgrid

from fxplugins import Event, LabelError, Model, read_labels
from fxplugins.formats.textgrid import render_textgrid
from helpers.labels import build_result, to_tuples

SHORT_FORM = '''File type = "ooTextFile"
Object class = "TextGrid"

-1 40 <exists> 1  ! a comment with 2 numbers: 3
"IntervalTier" "noise" -1 40 3
-1 5e-02 "early"
0.05 12,5 ""
12,5 40 "say ""a"""'''


def read_with_praatio(result, directory):
    (path := directory / "a.TextGrid").write_text(render_textgrid(result), "utf-8")
    grid = textgrid.openTextgrid(path, includeEmptyIntervals=False, reportingMode="error")
    return {tier.name: [tuple(entry) for entry in tier.entries] for tier in grid.tiers}


def test_each_class_and_layer_has_a_tier(tmp_path):
    models = tuple(Model(label, "#000000", label == "hit", "", "", "", 1) for label in ("hit", "roar", "absent"))
    events, layers = [Event(1, 1.1, "hit"), Event(6, 8, "roar")], {"rallies": (Event(1, 4, "rally"),)}
    assert read_with_praatio(build_result(events, models=models, layers=layers), tmp_path) == {
        "hit": [(1, "hit")],
        "roar": [(6, 8, "roar")],
        "absent": [],
        "rallies": [(1, 4, "rally")],
    }


def test_overlapping_events_and_points_get_further_tiers(tmp_path):
    events = Event(0, 2, "a"), Event(1, 3, "a"), Event(2, 12, "a"), Event(5, 5, "a")
    assert read_with_praatio(build_result(events, duration=10), tmp_path) == {
        "a": [(0, 2, "a"), (2, 12, "a")],
        "a 2": [(1, 3, "a")],
        "a points": [(5, "a")],
    }


def test_empty_recording_gives_a_valid_file(tmp_path):
    assert read_with_praatio(build_result([], labels=["a"], duration=0), tmp_path) == {"a": []}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("form", ["short_textgrid", "long_textgrid"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_both_forms_are_read_in_each_encoding(tmp_path, registry, form, encoding, newline):
    grid, path = textgrid.Textgrid(), tmp_path / "a.TextGrid"
    grid.addTier(textgrid.IntervalTier("events", [(12.5, 16.5, "笑 é")], 0, 40))
    grid.addTier(textgrid.PointTier("hits", [(3.25, "hit")], 0, 40))
    grid.save(str(path), form, includeBlankSpaces=True)
    byte_order_mark = "\ufeff" if encoding == "utf-16-be" else ""
    path.write_text(byte_order_mark + path.read_text("utf-8"), encoding, newline=newline)
    assert to_tuples(read_labels(path, registry)) == [(3.25, 3.25, "hit"), (12.5, 16.5, "笑 é")]


def test_signs_exponents_commas_and_comments_are_understood(read_content):
    assert read_content(SHORT_FORM, "a.TextGrid") == [(0, 0.05, "early"), (12.5, 40, 'say "a"')]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SHORT_FORM.rpartition("\n")[0], "truncated"),
        (SHORT_FORM.replace("40 3", "40 2"), "do not match"),
        ("ooBinaryFile", "Save as text file"),
    ],
)
def test_incomplete_file_is_refused(read_content, text, message):
    with pytest.raises(LabelError, match=message):
        read_content(text, "a.TextGrid")
