from typing import NamedTuple

import pandas as pd
import pytest

from tests.support.calls import User
from tests.support.classroom import Model, cells_of, post_slides, row_at


class Study(NamedTuple):
    """Tests share its biopsies, and each makes a model of its own."""

    admin: User
    biopsies: list[str]
    cells: pd.DataFrame

    def size_of(self, cell):
        large = row_at(self.cells, cell).area_um2 > self.cells.area_um2.median()
        return "large" if large else "small"


@pytest.fixture(scope="session")
def study(deployment, tmp_path_factory):
    admin = User(deployment, user="Reviewer A")
    fields = [{"subject": f"S{n}", "site": site} for n, site in enumerate("AAB")]
    biopsies = post_slides(admin, tmp_path_factory.mktemp("slides"), *fields)
    return Study(admin, biopsies, cells_of(admin, *biopsies))


@pytest.fixture
def model(study):
    return Model.new(study.admin)


@pytest.fixture
def seeded(study, model):
    model.label(study.cells.sample(60, random_state=0), study.size_of)
    return model
