"""Training gives the release's numbers."""

import pytest
from released.curves import CURVES
from released.expected import differences, load, observe

# Other CPU kernels move a loss by 1e-6. A rate that is 0.1% off moves it by over 1e-4.
TOLERANCE = 2e-5


@pytest.mark.parametrize("name", CURVES)
def test_the_losses_are_the_releases(name):
    found = list(differences(load("curves")[name], observe(CURVES[name]), TOLERANCE))
    assert not found, "\n  ".join([f"The {name} curve differs from the release's:", *found])
