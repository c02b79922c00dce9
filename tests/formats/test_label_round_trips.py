"""Seeded round trips through every label writer and its reader, and fuzzing of the readers."""

import bz2
import unicodedata
from collections.abc import Mapping

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fxplugins import Event, LabelError
from fxplugins.formats.reading import read_label_file, read_labels
from helpers.labels import build_result, to_tuples

MULTI_RECORDING_FORMATS = ["table", "csv", "json", "jsonl", "sonic-annotator", "raven"]
FORMATS = [*MULTI_RECORDING_FORMATS, "audacity", "svl", "elan", "jams", "textgrid"]
SPECIAL_LABELS = ["../a", "<b>&", '"q"', "a,b;c", "=1+1", "'=x", "-1", "7", "1,5", "# x", "\\", "笑", "start", "a.wav"]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)

labels = st.sampled_from([*SPECIAL_LABELS, "item [1]:", "! x"]) | st.text(
    st.characters(), min_size=1, max_size=12
).filter(lambda text: text.isprintable() and text == text.strip() and unicodedata.is_normalized("NFC", text))


def generate_events(ticks_per_second):
    """Return a strategy for sorted events on a time grid. ELAN stores a point as one tick, so no event lasts that."""
    events = st.builds(
        lambda start, ticks, label, percent: Event(
            start / ticks_per_second, (start + ticks) / ticks_per_second, label, percent / 100
        ),
        st.integers(0, 36_000 * ticks_per_second) | st.integers(0, 30 * ticks_per_second),
        st.just(0) | st.integers(2, 60 * ticks_per_second),
        labels,
        st.integers(0, 100),
    )
    return st.lists(events, max_size=6).map(sorted)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("labels")


def save_text(directory, writer, text):
    (path := directory / f"a.{writer.extension}").write_text(text, "utf-8", newline="")
    return path


@pytest.mark.parametrize("name", FORMATS)
@seeded
@given(data=st.data())
def test_written_events_are_read_back(registry, directory, name, data):
    writer, expected = registry.writers[name], data.draw(generate_events(10 if name == "table" else 1000))
    path = save_text(directory, writer, writer.render(build_result(expected)))
    assert sorted(to_tuples(read_labels(path, registry), 4)) == sorted(to_tuples(expected, 4))


@pytest.mark.parametrize("name", MULTI_RECORDING_FORMATS)
@settings(seeded, max_examples=30)
@given(event_lists=st.lists(generate_events(10), min_size=2, max_size=3))
@example(event_lists=[[Event(12.5, 29, "x")], [Event(15, 35, "x")]])
def test_several_recordings_are_read_back(registry, directory, name, event_lists):
    results = list(map(build_result, event_lists, ["s1/a, b.wav", "s2/a, b.wav", "=c.mp4"], strict=False))
    writer = registry.writers[name]
    actual = read_label_file(save_text(directory, writer, writer.render_many(results)), registry)
    assert {source: sorted(to_tuples(events, 4)) for source, events in actual.items() if events} == {
        result.source: sorted(to_tuples(result.events, 4)) for result in results if result.events
    }


@pytest.mark.parametrize("name", ["table", "csv", "json", "jsonl"])
def test_titles_and_values_are_read_back(registry, directory, name):
    events = [Event(1, 2, "a b", 0.5, {"rank": 2}, "=So I said, no"), Event(3, 4, "c", 0.25, {"rank": 1})]
    writer = registry.writers[name]
    actual = read_labels(save_text(directory, writer, writer.render(build_result(events))), registry)
    assert [(event, event.values, event.title) for event in actual] == [(e, e.values, e.title) for e in events]


tokens = st.sampled_from([*(bytes([c]) for c in b'\t\n\r,;" .:-\\#<>&[]{}0e\0\xff'), b"1e999", b"nan", b"9" * 400, b""])


@pytest.mark.parametrize("name", [*FORMATS, "sv"])
@settings(seeded, max_examples=100)
@given(edits=st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 12), tokens | st.binary(max_size=4)), max_size=5))
def test_corrupted_file_gives_valid_events_or_a_label_error(registry, directory, name, edits):
    writer = registry.writers["svl" if name == "sv" else name]
    content = writer.render(build_result([Event(1.5, 2, "a"), Event(3, 4.25, 'b "c"', 0.5)])).encode()
    content = bytearray(bz2.compress(content) if name == "sv" else content)
    for offset, length, token in edits:
        start = offset % (len(content) + 1)
        content[start : start + length] = token
    (path := directory / f"b.{'sv' if name == 'sv' else writer.extension}").write_bytes(content)
    reader = next(each for each in registry.label_readers.values() if path.suffix.lower() in each.suffixes)
    try:
        actual, message = reader.read(path), str(path)
    except LabelError as error:
        actual, message = [], str(error)
    assert message.startswith(str(path))
    for events in actual.values() if isinstance(actual, Mapping) else [actual]:
        assert all(0 <= event.start <= event.end <= 3_600_000 for event in events)
