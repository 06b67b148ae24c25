import numpy as np
import pytest

import plenovol as pv


@pytest.mark.parametrize("options", [{}, {"window": 80, "level": 60}])
def test_the_default_maximum_projection_on_white_is_the_negative_of_that_on_black(options):
    ball = 100 * np.exp(-np.square(np.indices((24, 24, 24)) - 11.5).sum(axis=0) / 40).astype(np.float32)
    on_black, on_white = (
        pv.render(
            pv.Volume(ball), projection="maximum", background=colour, method="direct", size=(32, 32), **options
        ).views.astype(int)
        for colour in ("black", "white")
    )
    assert on_black.max() > 200
    assert np.abs(on_black + on_white - 255).max() <= 1
