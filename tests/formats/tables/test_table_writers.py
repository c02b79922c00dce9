import csv
import io

from fxplugins import Event
from helpers.labels import build_result

RESULTS = [
    build_result([Event(1, 3, "a", 0.5), Event(2, 4, "a", 0.75)], "one.wav", labels=["a", "=b"], duration=60),
    build_result([], "quiet.wav", labels=["a", "=b"], duration=30),
    build_result([Event(5, 6, "=b", 0.25)], "two, b.wav", labels=["a", "=b"], duration=10),
]


def test_summary_has_a_row_for_each_file_and_class(registry):
    assert registry.writers["summary"].render_many(RESULTS).splitlines() == [
        "file,label,events,seconds,max_confidence,file_seconds",
        "one.wav,a,2,3.000,0.7500,60.000",
        "one.wav,'=b,0,0.000,0.0000,60.000",
        "quiet.wav,a,0,0.000,0.0000,30.000",
        "quiet.wav,'=b,0,0.000,0.0000,30.000",
        '"two, b.wav",a,0,0.000,0.0000,10.000',
        '"two, b.wav",\'=b,1,1.000,0.2500,10.000',
    ]


def test_raven_times_run_through_the_file_sequence(registry):
    *_, row = csv.DictReader(io.StringIO(registry.writers["raven"].render_many(RESULTS)), delimiter="\t")
    names = "Selection", "Begin Time (s)", "End Time (s)", "File Offset (s)", "High Freq (Hz)"
    assert [float(row[name]) for name in names] == [3, 95, 96, 5, 24000]
    assert (row["Begin Path"], row["Annotation"]) == ("two, b.wav", "'=b")


def test_sonic_annotator_names_each_file_on_its_first_row(registry):
    assert registry.writers["sonic-annotator"].render_many(RESULTS).splitlines() == [
        '"one.wav",1.000000000,2.000000000,0.5,"a"',
        ',2.000000000,2.000000000,0.75,"a"',
        '"two, b.wav",5.000000000,1.000000000,0.25,"\'=b"',
    ]
