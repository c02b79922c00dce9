"""Default settings of the measures, in seconds. Commands import them at every start."""

COLLAR = 0.25
TOLERANCE = 0.1
