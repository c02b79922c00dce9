"""Maps the corpus's free-text `kind` of a noise to a category, and categories to the labels of `everyday`."""

import re

# The first matching pattern names the category. A kind that matches none is its own category.
_CATEGORY_PATTERNS = {
    "cough": r"^cough",
    "sneeze": r"^sneez",
    "scream": r"^scream",
    "breath": r"breathing",
    "dog_bark": r"^dog|puppy",
    "baby_cry": r"^crying_baby",
    "whistle": r"whistl",
    "gunshot": r"^gunshot|^(ar|pistol|rifle|shotgun)_",
    "typing": r"typing|keyboard|typewriter",
    "thunder": r"thunder|storm",
    "train": r"train|subway|underground",
    "rain": r"rain(?!stick)",
    "sea waves": r"^sea$|waves|seaside",
    "wind": r"wind(?!shield|-chimes|ow)",
    "traffic": r"road|street|highway|traffic|city",
    "running water": r"river|waterfall|water_stream|water_hose|running_tap|^water$",
    "water drops": r"water_drops|droplets",
    "fire": r"crackling|bonfire|campfire|fireplace|fire_crackle",
    "birds": r"bird|canary",
    "crickets": r"cricket|cicada|grasshopper|night",
    "insects": r"insects|^bee",
    "crow": r"^crow",
    "hen": r"^hen$|chicken",
    "engine": r"engine|motor|generator",
    "fan": r"^fan|ceiling.fan|dryer|(white|pink).noise",
    "airplane": r"airplane|^jet_",
    "wood chop": r"^axe|wood_chop",
    "footsteps": r"footsteps|^walk",
    "paper": r"^paper|crinkle|^foil",
    "clock": r"clock|watch_tick",
    "car horn": r"_horn",
    "washing machine": r"washing.machine|laundry",
    "restaurant": r"cafe|coffee|restaurant|supermarket|office|conversation|library",
}
EVERYDAY_SOUNDS = ("cough", "sneeze", "scream", "breath", "dog_bark", "baby_cry", "whistle", "gunshot", "typing")


def get_category(kind: str) -> str:
    matches = (category for category, pattern in _CATEGORY_PATTERNS.items() if re.search(pattern, kind))
    return next(matches, kind.replace("_", " "))


def get_everyday_label(kind: str) -> str:
    """Return the label in EVERYDAY_SOUNDS of a noise's `kind`, or an empty string."""
    category = get_category(kind)
    return category if category in EVERYDAY_SOUNDS else ""
