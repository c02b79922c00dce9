"""Fitting score distributions."""

import numpy as np
import pytest

from fxplugins import PluginError, ScoreDistribution


@pytest.mark.parametrize(("scores", "message"), [([], "empty"), ([1, np.nan], "NaN"), ([1, -np.inf], "infinite")])
def test_invalid_scores_are_named(scores, message):
    with pytest.raises(PluginError, match=f"scores .*{message}"):
        ScoreDistribution.fit(np.array(scores))
