"""The built-in methods."""

from fxplugins.methods.classic.method import CLASSIC
from fxplugins.methods.classifier.method import CLASSIFIER
from fxplugins.methods.highlights.analyser import HIGHLIGHTS
from fxplugins.methods.sequence.method import SEQUENCE

METHODS = (HIGHLIGHTS, CLASSIC, SEQUENCE, CLASSIFIER)
