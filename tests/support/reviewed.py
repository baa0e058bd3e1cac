"""A biopsy of two fragments, and what a reviewer does to it over REST."""

import functools
import io
import tempfile
from pathlib import Path

import pandas as pd
import tifffile
from PIL import Image

from pathotyper.server.studies.studies import repin_study
from tests.support.calls import User
from tests.support.samples import drawn_slide

GAP_PX = slice(380, 480)
"""Rows of glass, with fragment 1 above and fragment 2 below."""


@functools.cache
def two_fragments(glass=245):
    with tempfile.TemporaryDirectory() as folder:
        pixels = tifffile.imread(drawn_slide(Path(folder, "slide.tif")))
    pixels[GAP_PX] = glass
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class Reviewed:
    """In a study of its own."""

    def __init__(self, deployment, min_cells=10):
        self.user = User(deployment, user="Reviewer A")
        repin_study(deployment.records, self.user.study, "Small slides", min_cells=min_cells)
        self.path = self.user.reported(two_fragments(), subject="S01", visit="week 0")
        self.id = self.path.rpartition("/")[2]

    def post(self, route, user=None, **body):
        return (user or self.user).call("POST", f"{self.path}/{route}", json=body)

    def changed(self, route, **body):
        """The report of the version that a request makes."""
        response = self.post(route, **body)
        assert response.status == 202, response.data
        return self.latest()

    def latest(self):
        state = self.user.ended(self.path)
        assert state["status"] == "succeeded", state
        return self.user.get(f"{self.path}/report?version={state['latest_version']}")

    def decide(self, *, version=1, regions=(), **decisions):
        fragments = [
            {"number": n, "decision": d} for d, numbers in decisions.items() for n in numbers
        ]
        latest = self.user.get(self.path)["latest_version"]
        seen = {"version": version} | ({"latest_version": latest} if latest != version else {})
        return self.changed("tissue-decisions", fragments=fragments, regions=regions, **seen)

    def file(self, name, version):
        return self.user.call("GET", f"{self.path}/{name}?version={version}").data

    def cells(self, version):
        return pd.read_parquet(io.BytesIO(self.file("cells.parquet", version)))

    def count(self, judge, screens=None):
        """Answer screens, by default all, with `judge(cell)`. Returns the state of the count."""
        state = self.post("count").json()
        while state["screen"] and screens != 0:
            start, answers = state["screen"]["start"], [*map(judge, state["screen"]["cells"])]
            response = self.post(
                "count/answers", number=state["number"], start=start, answers=answers
            )
            assert response.status == 200, response.data
            state, screens = response.json(), screens and screens - 1
        return state

    def audited(self, action):
        entries = self.user.get(f"{self.path}/audit?limit=1000")["items"]
        return [entry for entry in entries if entry["action"] == action]
