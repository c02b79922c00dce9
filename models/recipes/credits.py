"""Writes the table that credits the sources of the training audio."""

import csv
from collections import defaultdict
from pathlib import Path

from recipes.data.corpus import MODELS, read_table

CREDITS_PATH = MODELS.parents[1] / "docs/credits.csv"


def write_credits(clips_directory: Path, podcasts_directory: Path) -> None:
    """Write one row for each source and licence: the number of clips, their authors, and who labelled them."""
    sources = defaultdict(list)
    for row in read_table(clips_directory / "clips.csv"):
        sources[row["origin"].partition(":")[0], row["licence"]].append(row)
    shows = defaultdict(list)
    for row in read_table(podcasts_directory / "index.csv"):
        shows[row["group"]].append(row)
    with CREDITS_PATH.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["source", "clips", "licence as stated", "authors", "labels from"])
        for (source, licence), rows in sorted(sources.items()):
            names = ("; ".join(sorted({row[column] for row in rows} - {""})) for column in ("author", "label_from"))
            writer.writerow([source, len(rows), licence, *names])
        for show, rows in sorted(shows.items()):
            writer.writerow(["PodcastFillers", len(rows), "CC BY, BY-SA or BY-ND 3.0", show, "model-labelled"])
