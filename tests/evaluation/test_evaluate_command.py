import json
import re

import pytest

from fxplugins import Event, LabelError, Registry, UsageError, write_text_output
from fxplugins.evaluation.metrics import Counts, count_by_event
from fxplugins.evaluation.precision_recall import compute_curve
from helpers.commands import ROOT, invoke_command, run_command
from helpers.labels import build_result, write_files, write_silence


@pytest.fixture
def directories(tmp_path):
    files = {
        "true/a.txt": "0\t4\tlaughter\n10\t12\tcheer\n",
        "true/deep/a.csv": "1.000000000,0,2.000000000,laughter",
        "true/README.txt": "About these labels\n",
        "true/.hidden.txt": "0\t1\tx\n",
        "found/a.wav.csv": "start,end,label\n0,2,laughter\n",
        "found/deep/a.txt": "1\t3\tlaughter\n",
        "found/extra.txt": "",
    }
    write_files(tmp_path, files)
    return tmp_path / "true", tmp_path / "found"


def test_directories_are_paired_by_path_and_stem(directories):
    process = run_command("evaluate", *directories, "--format", "json", "--collar", 0)
    report = json.loads(process.stdout)
    assert report["recordings"] == 2
    assert report["labels"]["laughter"]["time"] == pytest.approx(
        {"recall": 4 / 6, "precision": 1, "f1": 0.8, "hits": 400, "false_alarms": 0, "misses": 200}
    )
    assert report["mean"]["time"]["f1"] == pytest.approx(0.4)
    assert report["frame_error_rate"] == pytest.approx(4 / 15)
    assert report["confusion"] == {"labels": ["cheer", "laughter", None], "seconds": [[0, 0, 2], [0, 4, 2], [0, 0, 7]]}
    assert re.search(r"no estimate: .*README\.txt.*\n.*no reference: .*extra\.txt", process.stderr)


def test_a_file_finds_its_estimate_in_a_directory(directories, tmp_path):
    run_command(
        "evaluate", directories[0] / "a.txt", directories[1], "--only", "laughter", "-o", tmp_path / "report.json"
    )
    assert json.loads((tmp_path / "report.json").read_text())["mean"]["event"]["f1"] == 1


def test_a_missing_estimate_is_an_error(directories):
    (directories[1] / "deep/a.txt").unlink()
    assert "a.csv has no estimate" in run_command("evaluate", *directories, status=1).stderr


def test_an_input_is_never_overwritten(directories):
    assert "is an input" in run_command("evaluate", *directories, "-o", directories[0] / "a.txt", status=1).stderr
    assert (directories[0] / "a.txt").read_text().startswith("0\t4")


def test_detections_match_themselves_in_another_format(wav, tmp_path):
    run_command("detect", wav, "--curves", "-o", tmp_path / "a.json")
    run_command("view", wav, "--no-open", "-o", tmp_path / "a.sv")
    report = json.loads(run_command("evaluate", tmp_path / "a.sv", tmp_path / "a.json", "--json").stdout)
    assert report["mean"]["onset"]["f1"] == report["mean"]["time"]["f1"] == 1


def test_the_manual_shows_what_is_printed(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs/evaluation.md").read_text()
    (tmp_path / "true.txt").write_text("2\t6\tlaughter\n10\t14\tapplause\n14\t15\tapplause?\n")
    (tmp_path / "found.txt").write_text("2\t5\tlaughter\n10.5\t15\tapplause\n20\t21\tlaughter\n")
    monkeypatch.chdir(tmp_path)
    output = invoke_command("evaluate", "true.txt", "found.txt", "--duration", 600).stdout
    assert f"$ fxplugins evaluate true.txt found.txt --duration 600\n{output}```" in page
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert f"# {capsys.readouterr().out}" in page


def evaluate_as_json(*arguments):
    return json.loads(invoke_command("evaluate", *arguments, "--json").stdout)


@pytest.mark.parametrize("reference", ["meta.tsv", "true"])
@pytest.mark.parametrize("estimate", ["found.csv", "found.json", "found"])
def test_each_row_of_a_table_belongs_to_its_recording(tmp_path, reference, estimate):
    # Only b is right: a's detection is at the time of b's label, and c has none.
    detections = {"a": [Event(5, 6, "x")], "b": [Event(5, 6, "x")], "c": []}
    results = [build_result(events, f"audio/{name}.wav") for name, events in detections.items()]
    writers, starts = Registry().writers, {"a": 1, "b": 5, "c": 8}
    files = {f"found.{name}": writers[name].render_many(results) for name in ("csv", "json")}
    files |= {f"found/{name}.eaf": writers["elan"].render(build_result(each)) for name, each in detections.items()}
    files |= {f"true/{name}.txt": f"{start}\t{start + 1}\tx\n" for name, start in starts.items()}
    rows = (f"{name}.wav\t{start}\t{start + 1}\tx\n" for name, start in starts.items())
    write_files(tmp_path, files | {"meta.tsv": "filename\tonset\toffset\tevent_label\n" + "".join(rows)})
    report = evaluate_as_json(tmp_path / reference, tmp_path / estimate)
    counts = report["labels"]["x"]["event"]
    assert (report["recordings"], counts["hits"], counts["false_alarms"], counts["misses"]) == (3, 1, 1, 2)


@pytest.mark.parametrize(("rows", "hits"), [("", 0), ("b.wav,5,6,x\n", 1)])
def test_table_of_detections_may_name_one_recording_or_none(tmp_path, rows, hits):
    header = "file,start,end,label\n"
    write_files(tmp_path, {"true.csv": f"{header}a.wav,5,6,x\nb.wav,5,6,x\n", "found.csv": header + rows})
    write_files(tmp_path, {"true/a.txt": "5\t6\tx", "true/b.txt": "5\t6\tx"})
    for reference in ("true.csv", "true"):
        counts = evaluate_as_json(tmp_path / reference, tmp_path / "found.csv")["labels"]["x"]["event"]
        assert (counts["hits"], counts["misses"]) == (hits, 2 - hits)


def test_one_reference_selects_its_rows_from_a_table(tmp_path):
    table = "file,start,end,label\na.wav,1,2,x\nb.wav,5,6,x\n"
    write_files(tmp_path, {"b.txt": "5\t6\tx", "true.txt": "5\t6\tx", "found.csv": table})
    assert evaluate_as_json(tmp_path / "b.txt", tmp_path / "found.csv")["mean"]["event"]["f1"] == 1
    with pytest.raises(UsageError, match="no recording in common"):
        evaluate_as_json(tmp_path / "true.txt", tmp_path / "found.csv")


def test_labels_with_commas_can_be_selected_and_grouped(tmp_path):
    path = write_files(tmp_path, {"a.txt": "1\t3\tBaby cry, infant\n4\t6\tDog\n7\t9\tCat\n"}) / "a.txt"
    assert list(evaluate_as_json(path, path, "--only", "Baby cry, infant,Dog")["labels"]) == ["Baby cry, infant", "Dog"]
    assert list(evaluate_as_json(path, path, "--group", "loud=Baby cry, infant,Dog")["labels"]) == ["Cat", "loud"]


def test_report_does_not_replace_detections_without_a_backup(directories, tmp_path):
    write_text_output(tmp_path / "out.txt", "1\t2\tx\n")
    invoke_command("evaluate", *directories, "-o", tmp_path / "out.txt")
    assert (tmp_path / "out.txt.bak").read_text() == "1\t2\tx\n"


def test_milliseconds_without_a_header_are_refused(tmp_path):
    write_files(tmp_path, {"true.txt": "12500\t14000\tx\n", "found.txt": "12.5\t14\tx\n"})
    with pytest.raises(LabelError, match=r"true\.txt: its integer times do not seem to be seconds"):
        evaluate_as_json(tmp_path / "true.txt", tmp_path / "found.txt")


def test_psds_takes_the_duration_from_a_result_or_the_recording(tmp_path):
    result = Registry().writers["json"].render(build_result([Event(1, 2, "x")], duration=50))
    paths = write_files(tmp_path, {"show.txt": "1\t2\tx\n", "found.json": result}) / "show.txt", tmp_path / "found.json"
    assert evaluate_as_json(paths[0], paths[0])["psds"] == {
        "psds1": 1,
        "psds2": 1,
        "duration": 2,
        "is_duration_known": False,
    }
    assert evaluate_as_json(*paths)["psds"]["duration"] == 50
    write_silence(tmp_path / "show.wav", 30)
    assert evaluate_as_json(paths[0], paths[0])["psds"]["duration"] == 30
    assert evaluate_as_json(*paths, "--duration", 99)["psds"]["duration"] == 99


def test_curve_has_a_point_for_each_confidence():
    reference = [Event(0, 1, "x"), Event(4, 5, "x")]
    estimate = [Event(0, 1, "x", 0.9), Event(2, 3, "x", 0.7), Event(4, 5, "x", 0.6)]
    curve = compute_curve([(reference, estimate)], "x", count_by_event)
    assert curve == {0.9: Counts(1, 0, 1), 0.7: Counts(1, 1, 1), 0.6: Counts(2, 1, 0)}


def test_plot_names_each_reference_label_as_text(tmp_path):
    path = write_files(tmp_path, {"a.txt": "1\t3\t$\\bad$\n4\t6\t_x\n"}) / "a.txt"
    invoke_command("evaluate", path, path, "--plot", tmp_path / "curves.svg")
    assert {"$\\bad$", "_x", "By time", "By event"} <= set(
        re.findall("<!-- (.*) -->", (tmp_path / "curves.svg").read_text())
    )


@pytest.mark.parametrize("option", [("--plot", "a.txt"), ("-o", "a.parquet"), ("-o", "a.mp4")])
def test_unsuitable_output_is_refused_before_reading(tmp_path, option):
    with pytest.raises(UsageError, match=option[1]):
        invoke_command("evaluate", "missing", "missing", option[0], tmp_path / option[1])
