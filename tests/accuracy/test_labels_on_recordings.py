"""Label readers and measures against files and a scorer that are not part of the project."""

import random
import runpy

import pytest

from fxplugins import Event, Registry, compare, read_labels


@pytest.mark.parametrize("name", ["regions.csv", "regions.svl", "instants.csv", "instants.svl"])
def test_files_that_sonic_visualiser_saved_are_read(data, name):
    events = read_labels(data.parent / "sonic_visualiser/samples" / name)
    ends = [4, 9.5, 17] if name.startswith("regions") else [2, 8, 14]
    assert [(event.start, event.end) for event in events] == list(zip([2, 8, 14], ends, strict=True))
    assert [event.label[:17] for event in events[:2]] == ["laughter", 'applause, "loud"']


@pytest.mark.parametrize("directory", ["shows", "stage", "newclass"])
def test_time_metrics_equal_the_data_sets_own_scorer(data, directory):
    scorer, registry, rng = runpy.run_path(str(data.parent / "tools/score.py")), Registry(), random.Random(0)
    pairs = []
    for path in sorted((data / directory).glob("*.txt")):
        reference, estimate = read_labels(path, registry), []
        for event in reference:
            start, label = max(event.start + rng.uniform(-1, 1), 0), event.label.rstrip("?")
            label = rng.choice(scorer["EFFECTS"]) if label == "reaction" else label
            estimate.append(Event(start, start + event.duration * rng.uniform(0.3, 1.5), label))
        pairs.append((reference, estimate))
    tuple_pairs = [tuple([(e.start, e.end, e.label) for e in side] for side in pair) for pair in pairs]
    scores = compare(pairs).labels
    assert scores
    for label, each in scores.items():
        counts = each.counts["time"]
        assert 0 < counts.f1 < 1
        assert (counts.recall, counts.precision, counts.f1) == scorer["measures"](tuple_pairs, label)
