"""Label files in each layout, and labels that look like code, through each command."""

import json
import tomllib

import numpy as np
import pytest

from fxplugins import LabelError, Registry, read_labels
from helpers.commands import invoke_command
from helpers.inputs import INTERVALS, read_page_data, write_labels
from helpers.labels import build_result, write_files

LAYOUTS = {
    "decimal commas": ("txt", lambda a, b: f"{a:.3f}\t{b:.3f}\tclapping\n".replace(".", ",")),
    "frequency rows": ("txt", lambda a, b: f"{a}\t{b}\tclapping\n\\\t100.0\t4000.0\n"),
    "spaces and CRLF": ("txt", lambda a, b: f"{a:.6f}  {b:.6f}  clapping\r\n"),
    "Sonic Visualiser": ("csv", lambda a, b: f"{a:.9f},0.9,{b - a:.9f},clapping\n"),
    "Sonic Annotator": ("csv", lambda a, b: f'{a:.9f},{b - a:.9f},0.9,"clapping"\n'),
}


def get_positive_intervals(training_inputs):
    return [(each.start, each.end) for each in training_inputs.training_set.recordings[0].positive_intervals]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_labels_in_every_command(layout, recording, training_inputs, tmp_path):
    expected, (suffix, format_row) = recording.with_suffix(".txt").move_into(tmp_path), LAYOUTS[layout]
    saved = recording.with_suffix(f".{suffix}")
    saved.write_text("".join(format_row(*interval) for interval in INTERVALS), "utf-8-sig", newline="")
    invoke_command("train", "clapping", recording)
    assert get_positive_intervals(training_inputs) == INTERVALS
    invoke_command("train-pack", "mine", recording.parent)
    assert np.flatnonzero(training_inputs.tracks[0][1] == 0).tolist() == list(range(600, 1100))
    report = json.loads(invoke_command("evaluate", saved, expected, "--json", "--collar", 0).stdout)
    assert (report["mean"]["time"]["f1"], report["frame_error_rate"]) == (1, 0)


@pytest.mark.parametrize("name", ["raven", "textgrid", "elan", "jams", "table", "reaper", "audition", "srt", "vtt"])
def test_our_own_output_is_read_by_train_and_evaluate(name, recording, training_inputs, tmp_path):
    expected = recording.with_suffix(".txt").move_into(tmp_path)
    writer = Registry().writers[name]
    (path := recording.with_suffix(f".{writer.extension}")).write_text(
        writer.render(build_result(read_labels(expected)))
    )
    invoke_command("train", "clapping", recording)
    assert get_positive_intervals(training_inputs) == INTERVALS
    assert json.loads(invoke_command("evaluate", expected, path, "--json").stdout)["frame_error_rate"] == 0


def test_train_takes_each_recordings_rows_from_a_table(recording, training_inputs):
    recording.with_suffix(".txt").unlink()
    for stem in ("talk", "tour"):
        recording.copy(recording.with_stem(stem))
    table = "filename\tonset\toffset\tevent_label\nshow.wav\t6\t8\tclapping\ntalk.wav\t9\t11\tclapping\n"
    table += "tour.wav\t7\t10\tclapping\n"
    write_files(recording.parent, {"metadata/all.tsv": table})
    invoke_command("train", "clapping", recording.parent)
    intervals = [each.positive_intervals for each in training_inputs.training_set.recordings]
    assert [(each.start, each.end) for (each,) in intervals] == [(6, 8), (9, 11), (7, 10)]


@pytest.mark.parametrize("name", ["Labels.txt", "show.xlsx"])
def test_train_stops_at_a_label_file_that_it_cannot_use(recording, name):
    recording.with_suffix(".txt").rename(recording.with_name(name))
    for path in (recording, recording.parent):
        with pytest.raises(LabelError, match=name):
            invoke_command("train", "clapping", path)


def test_point_labels_become_short_intervals(recording, training_inputs):
    points = write_labels(recording, [(7, 7), (7.3, 7.3), (9, 9)])
    invoke_command("train", "clapping", recording)
    intervals = get_positive_intervals(training_inputs)
    np.testing.assert_allclose(intervals, [(6.9, 7.2), (7.2, 7.8), (8.9, 9.5)])
    assert json.loads(invoke_command("evaluate", points, points, "--json").stdout)["mean"]["onset"]["f1"] == 1


def test_ignored_time_is_excluded_from_training(recording, training_inputs):
    with recording.with_suffix(".txt").open("a") as file:
        file.write("1\t2\t?\n3\t4\tclapping?\n")
    invoke_command("train", "clapping", recording)
    (recorded,), times = training_inputs.training_set.recordings, np.array([0.2, 1.5, 3.5, 5])
    assert recorded.compute_masks()[1][(times / recorded.hop_seconds).astype(int)].tolist() == [
        True,
        False,
        False,
        True,
    ]
    invoke_command("train-pack", "mine", recording.parent)
    assert (training_inputs.labels, training_inputs.tracks[0][1][(times * 100).astype(int)].tolist()) == (
        ["clapping"],
        [1, -1, -1, 1],
    )


def test_a_file_that_is_not_labels_is_named(recording):
    (labels := recording.with_suffix(".txt")).write_text("Recorded by me, in a hall.\nFree to use.\n")
    for arguments in (["train", "x", recording], ["train-pack", "x", recording.parent], ["evaluate", labels, labels]):
        with pytest.raises(LabelError, match=r"show\.txt"):
            invoke_command(*arguments)


@pytest.mark.parametrize("label", ["../../up", "=1+1</script><b a='\"'>&", "a\tb"])
def test_a_label_stays_text_from_training_to_sharing(label, recording, training_inputs, home, tmp_path):
    labels, output_directory = write_labels(recording, INTERVALS, label), tmp_path / "a/b/out"
    invoke_command("train", label, recording)
    invoke_command("train-pack", "mine", recording.parent)
    assert {f"highlights/{label}", f"mine/{label}"} <= Registry().classes.keys()
    assert sorted(len(path.relative_to(home).parts) for path in home.rglob("plugin.toml")) == [3, 4]

    outputs = "--clips", output_directory / "clips", "--report", output_directory / "page.html", "--format", "csv"
    table = invoke_command("highlights", recording, "--only", label, *outputs).stdout
    assert table.count("\n") == 2
    assert ",=" not in table
    assert ',"=' not in table
    assert [lane["label"] for lane in read_page_data(output_directory / "page.html")["lanes"]] == [label]
    assert "<b a=" not in (output_directory / "page.html").read_text()
    assert len(list(output_directory.glob("clips/*.wav"))) == 1

    invoke_command("view", recording, "--only", label, "--no-open", "-o", output_directory / "show.sv")
    assert {event.label for event in read_labels(output_directory / "show.sv")} == {label.replace("\t", " ")}
    report = json.loads(invoke_command("evaluate", labels, output_directory / "show.sv", "--json").stdout)
    assert report["mean"]["time"]["f1"] > 0.9

    invoke_command("package", label, "--out", output_directory / "package")
    assert tomllib.loads((output_directory / "package/pyproject.toml").read_text())["project"]["name"].startswith(
        "fxplugins-"
    )
    [manifest] = output_directory.rglob("plugin.toml")
    assert tomllib.loads(manifest.read_text())["label"] == label
    assert {path.name for path in tmp_path.iterdir()} == {"shows", "a"}
