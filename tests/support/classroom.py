"""A model as a user's program teaches it, with a rule in the pathologist's place."""

import functools
import io
from typing import NamedTuple

import pandas as pd

from tests.support.calls import User
from tests.support.samples import drawn_slide, until

PLACE = ("biopsy", "slide", "scene", "x", "y")
ODD_TYPES = ["<script>alert(1)</script>", "=1+1"]


def post_slides(user, folder, *fields, side_px=512):
    """The ids of a drawn biopsy for each set of fields, once they have reports."""
    slides = (drawn_slide(folder / "s.tif", n, side_px).read_bytes() for n in range(len(fields)))
    paths = [user.accepted(slide, **own) for slide, own in zip(slides, fields, strict=True)]
    assert all(user.ended(path)["status"] == "succeeded" for path in paths)
    return [path.rpartition("/")[2] for path in paths]


def cells_of(user, *biopsies):
    def table(biopsy):
        content = user.call("GET", f"/v1/biopsies/{biopsy}/cells.parquet").data
        return pd.read_parquet(io.BytesIO(content)).assign(biopsy=biopsy)

    return pd.concat(map(table, biopsies), ignore_index=True)


def row_at(cells, cell):
    """The row of `cells_of` that a label or an offer means."""
    own = cells[cells.biopsy == cell["biopsy"]]
    apart = ((own.x - cell["x"]) ** 2 + (own.y - cell["y"]) ** 2) ** 0.5
    assert apart.min() < 0.1
    return own.loc[apart.idxmin()]


def places(cells):
    return {tuple(cell[name] for name in PLACE) for cell in cells}


class Study(NamedTuple):
    """Tests share its biopsies, and each makes a model of its own."""

    admin: User
    biopsies: list[str]
    cells: pd.DataFrame

    def size_of(self, cell):
        large = row_at(self.cells, cell).area_um2 > self.cells.area_um2.median()
        return "large" if large else "small"


@functools.cache
def shared_study(deployment):
    admin = User(deployment, user="Reviewer A")
    fields = [{"subject": f"S{n}", "site": site} for n, site in enumerate("AAB")]
    biopsies = post_slides(admin, deployment.folder, *fields)
    return Study(admin, biopsies, cells_of(admin, *biopsies))


class Model:
    def __init__(self, user, path):
        self.user, self.path = user, path

    @classmethod
    def new(cls, user, types=("small", "large"), **more):
        body = {"name": "Ours", "types": list(types), **more}
        response = user.call("POST", "/v1/models", json=body)
        assert response.status == 201, response.data
        return cls(user, response.headers["Location"])

    def page(self, tabs, view):
        return tabs.open(self.user.key, f"{self.path.removeprefix('/v1')}/{view}")

    def seen_by(self, user):
        return Model(user, self.path)

    def get(self, route=""):
        return self.user.get(self.path + route)

    def call(self, method, route="", **options):
        return self.user.call(method, self.path + route, **options)

    def post(self, route, **body):
        response = self.call("POST", route, json=body)
        assert response.status < 300, response.data
        return response.json() if response.data else None

    def label(self, cells, type_of, source="viewer"):
        """`cells` is a list of cells or a table. `type_of` is a type, None or a function."""
        cells = cells if isinstance(cells, list) else cells.to_dict("records")
        types = [type_of(cell) if callable(type_of) else type_of for cell in cells]
        labels = [
            {name: cell[name] for name in PLACE} | {"type": name_}
            for cell, name_ in zip(cells, types, strict=True)
        ]
        return self.post("/labels", source=source, labels=labels)

    def labels(self, query=""):
        return self.get(f"/labels?limit=10000&{query}")["items"]

    def finished(self, kind="round", pause=0.1):
        def ended():
            job = self.get("/jobs")["jobs"][kind]
            return job["state"] in ("succeeded", "failed") and job

        job = until(ended, seconds=900, pause=pause)
        assert job["state"] == "succeeded", job
        return job

    def run(self, kind):
        self.post(f"/jobs/{kind}")
        return self.finished(kind)

    def batch(self, kind="uncertain", size=16):
        self.finished()
        return self.post("/batches", kind=kind, size=size)["cells"]
