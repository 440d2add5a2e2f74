import pytest


@pytest.fixture
def design():
    """A small design as a mapping, with changes to its one scenario and to its top level."""

    def make(scenario=None, **top):
        truth = {
            "name": "A",
            "shape": 1.3,
            "survival": {"median": 2, "coefficients": {"x": 0.5}},
            "cure": {"fraction": 0.4},
            "follow_up": {"shortest": 10, "longest": 15},
        }
        truth = {key: value for key, value in (truth | (scenario or {})).items() if value is not None}
        return {"replicates": 2, "patients": 300, "covariate": [{"name": "x", "share": 0.5}], "scenario": [truth]} | top

    return make
