"""The table of classes that `list` and `show` print."""

from collections.abc import Iterable
from itertools import groupby

from fxplugins.cli.console import print_table
from fxregistry.contract.sound_classes import DEFAULT_PACK
from fxregistry.registry import Entry

_MAX_LISTED_CLASSES = 20


def print_classes(entries: Iterable[Entry], *, summarise: bool = False) -> None:
    """Print one row for each class. With `summarise`, a large pack's classes get one row for each state."""
    rows = [["pack", "label", "state", "cost ratio", "source"]]
    ordered = sorted(entries, key=lambda entry: (entry.sound.pack != DEFAULT_PACK, entry.sound.pack))
    summarised_packs = []
    for pack, group in groupby(ordered, lambda entry: entry.sound.pack):
        pack_rows = list(map(_format_row, group))
        if summarise and len(pack_rows) > _MAX_LISTED_CLASSES:
            summarised_packs.append(pack)
            pack_rows = _summarise_rows(pack_rows)
        rows += pack_rows
    print_table(rows)
    for pack in summarised_packs:
        print(f"\n`fxplugins show {pack}` lists every class of {pack}.")


def _format_row(entry: Entry) -> list[str]:
    state = "enabled" if entry.enabled else "disabled"
    return [entry.sound.pack, entry.sound.label, state, f"{entry.sound.cost_ratio:g}", str(entry.source)]


def _summarise_rows(rows: list[list[str]]) -> list[list[str]]:
    summary = []
    for state in ("enabled", "disabled"):
        if matching := [row for row in rows if row[2] == state]:
            pack, label, _, cost_ratio, source = (
                column[0] if len(set(column)) == 1 else "various" for column in zip(*matching, strict=True)
            )
            summary.append(
                [pack, f"({len(matching)} classes)" if len(matching) > 1 else label, state, cost_ratio, source]
            )
    return summary
