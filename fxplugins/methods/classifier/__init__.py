"""The method of packs that are made from a `Classifier`."""
