import pytest

from tests.support.classroom import Model, shared_study


@pytest.fixture(scope="session")
def study(deployment):
    return shared_study(deployment)


@pytest.fixture
def model(study):
    return Model.new(study.admin)


@pytest.fixture
def seeded(study, model):
    model.label(study.cells.sample(60, random_state=0), study.size_of)
    return model
