"""Retrain every bundled model: `python -m recipes DATA_DIRECTORY`. A second run resumes from the cache."""

import argparse
import hashlib
import logging
from pathlib import Path

import numpy as np
import torch

from fxregistry.contract.arrays import Arrays
from recipes.credits import write_credits
from recipes.data.corpus import MODELS, read_clips, read_podcasts
from recipes.front_ends import FrontEndRecipe
from recipes.packs.ablation import print_ablation
from recipes.packs.class_fitting import Stages
from recipes.packs.classic.pack import train_classic
from recipes.packs.everyday import train_everyday
from recipes.packs.held_out_clips import print_presence_table
from recipes.packs.highlights import train_highlights
from recipes.packs.negatives import write_negatives
from recipes.packs.tennis.pack import train_tennis

_STEPS = ("highlights", "everyday", "classic", "tennis", "negatives", "credits")
_REPORTS = ("ablation", "presence")


def save_front_end(prefix: str, arrays: Arrays) -> Path:
    """Name the weights after their hash, so that a front end's name never refers to other weights."""
    digest = hashlib.sha256(b"".join(values.tobytes() for values in arrays.values())).hexdigest()[:8]
    path = MODELS / f"front_ends/{prefix}-{digest}.npz"
    np.savez(path, allow_pickle=False, **arrays)
    return path


def load_stages(recipe: FrontEndRecipe) -> Stages:
    paths = save_front_end("mel-cnn-wide", recipe.mel_cnn), save_front_end("speech-encoder", recipe.speech_encoder)
    return Stages(*paths, *recipe.get_held_out_logits(*paths))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipes", description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that contains clips/ and podcasts/")
    parser.add_argument("steps", nargs="*", choices=_STEPS + _REPORTS, help=f"by default, all but {_REPORTS}")
    parser.add_argument("--cache", type=Path, default=Path("build/recipes"), help="for data sets and checkpoints")
    parser.add_argument("--licensed-only", action="store_true", help="train the networks without unlicensed clips")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    # Denormal gradients slow a CPU severalfold.
    torch.set_flush_denormal(True)
    clips_directory, podcasts_directory = options.data / "clips", options.data / "podcasts"
    clips = [clip for clip in read_clips(clips_directory) if clip.has_licence or not options.licensed_only]
    cache = options.cache / "licensed-only" if options.licensed_only else options.cache
    recipe = FrontEndRecipe(clips, read_podcasts(podcasts_directory), cache)
    steps = {
        "highlights": lambda: train_highlights(recipe.get_dataset("held_out"), load_stages(recipe)),
        "everyday": lambda: train_everyday(recipe.get_dataset("held_out"), load_stages(recipe)),
        "classic": lambda: train_classic(clips_directory, MODELS),
        "tennis": lambda: train_tennis(clips_directory, MODELS),
        "negatives": lambda: write_negatives(clips_directory),
        "credits": lambda: write_credits(clips_directory, podcasts_directory),
        "ablation": lambda: print_ablation(recipe.get_dataset("held_out"), load_stages(recipe), options.data),
        "presence": lambda: print_presence_table(clips),
    }
    for step in options.steps or _STEPS:
        steps[step]()


if __name__ == "__main__":
    main()
