"""JAMS files, with the jams library as the independent reader and writer."""

import io

import jams
import pytest

from fxplugins import Event, LabelError
from fxplugins.formats.jams import render_jams
from helpers.labels import build_result

pytestmark = pytest.mark.filterwarnings("ignore:Passing a schema:DeprecationWarning")


def build_document(**values_by_namespace):
    document = jams.JAMS(file_metadata={"duration": 40})
    for namespace, value in values_by_namespace.items():
        document.annotations.append(annotation := jams.Annotation(namespace))
        annotation.append(time=12.5, duration=0 if namespace == "onset" else 4, value=value)
    return document.dumps()


def test_output_is_valid_and_keeps_layers_apart(read_content):
    layers = {"rallies": (Event(1, 4, "rally", values={"strokes": 3}),)}
    text = render_jams(build_result([Event(6, 8, "roar", 0.75)], layers=layers, duration=10))
    document = jams.load(io.StringIO(text), validate=True, strict=True)
    events, rallies = document.annotations
    assert [tuple(observation) for observation in events.data] == [(6, 2, "roar", 0.75)]
    assert (rallies.sandbox.output, rallies.sandbox.values) == ("rallies", [{"strokes": 3}])
    assert document.file_metadata.duration == 10
    assert read_content(text, "a.jams") == [(6, 8, "roar")]


def test_empty_recording_gives_a_valid_file():
    assert not jams.load(io.StringIO(render_jams(build_result([], duration=0)))).annotations[0].data


def test_text_labels_are_read_and_measurements_are_skipped(read_content):
    text = build_document(tag_open="a", multi_segment={"label": "b", "level": 0}, onset=None, pitch_hz=440, tempo=120)
    assert read_content(text, "a.jams") == [(12.5, 12.5, "onset"), (12.5, 16.5, "a"), (12.5, 16.5, "b")]


def test_file_without_text_labels_is_refused(read_content):
    with pytest.raises(LabelError, match="only the namespaces pitch_hz, tempo"):
        read_content(build_document(pitch_hz=440, tempo=120), "a.jams")
