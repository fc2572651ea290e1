import pytest

from neurohdc.data.synthetic import synthetic_fleet
from neurohdc.dna.recipe import DnaRecipe


@pytest.fixture(scope="session")
def fleet():
    """Twelve drivers with eight trips each, who share three cars."""
    return list(synthetic_fleet(drivers=12, trips=8, minutes=5, seed=3))


@pytest.fixture(scope="session")
def dna_model(fleet):
    """It has not seen the first two drivers."""
    return DnaRecipe(neurons=256).train(fleet[16:])


@pytest.fixture(scope="session")
def dna_model_path(dna_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("dna") / "dna.npz"
    dna_model.save(path)
    return path
