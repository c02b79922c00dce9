"""The built-in writers and label readers. Lambdas defer each format's import until it is used."""

from fxplugins.formats import editors
from fxregistry.contract.components import LabelReader, Writer
lazy from fxplugins.formats.elan import read_elan, render_elan
lazy from fxplugins.formats.jams import read_jams, render_jams
lazy from fxplugins.formats.json_results import (
    read_json,
    read_json_lines,
    render_json,
    render_json_array,
    render_json_lines,
)
lazy from fxplugins.formats.review import read_review_labels
lazy from fxplugins.formats.sonic_visualiser import read_session
lazy from fxplugins.formats.tables.aligned import render_table, render_tables
lazy from fxplugins.formats.tables.reader import read_table
lazy from fxplugins.formats.tables.writers import (
    render_annotator,
    render_audacity,
    render_csv,
    render_raven,
    render_summary,
)
lazy from fxplugins.formats.textgrid import read_textgrid, render_textgrid

WRITERS = (
    Writer("table", "txt", lambda result: render_table(result), render_many=lambda results: render_tables(results)),
    Writer("audacity", "txt", lambda result: render_audacity(result)),
    Writer(
        "csv",
        "csv",
        lambda result: render_csv([result], has_file_column=False),
        render_many=lambda results: render_csv(results),
    ),
    Writer("json", "json", lambda result: render_json(result), render_many=lambda results: render_json_array(results)),
    Writer(
        "jsonl",
        "jsonl",
        lambda result: render_json_lines([result]),
        render_many=lambda results: render_json_lines(results),
    ),
    Writer(
        "summary",
        "summary.csv",
        lambda result: render_summary([result]),
        render_many=lambda results: render_summary(results),
    ),
    Writer(
        "raven",
        "selections.txt",
        lambda result: render_raven([result], has_file_column=False),
        render_many=lambda results: render_raven(results),
    ),
    Writer(
        "sonic-annotator",
        "csv",
        lambda result: render_annotator([result], has_file_column=False),
        render_many=lambda results: render_annotator(results),
    ),
    Writer("elan", "eaf", lambda result: render_elan(result)),
    Writer("jams", "jams", lambda result: render_jams(result)),
    Writer("textgrid", "TextGrid", lambda result: render_textgrid(result)),
    *editors.WRITERS,
)
READERS = (
    LabelReader("table", (".txt", ".csv", ".tsv", ".lab", ".ann"), lambda path: read_table(path)),
    LabelReader("sonic-visualiser", (".svl", ".sv"), lambda path: read_session(path)),
    LabelReader("json", (".json",), lambda path: read_json(path)),
    LabelReader("jsonl", (".jsonl",), lambda path: read_json_lines(path)),
    LabelReader("elan", (".eaf",), lambda path: read_elan(path)),
    LabelReader("jams", (".jams",), lambda path: read_jams(path)),
    LabelReader("textgrid", (".textgrid",), lambda path: read_textgrid(path)),
    LabelReader("review", (".review",), lambda path: read_review_labels(path)),
    *editors.READERS,
)
