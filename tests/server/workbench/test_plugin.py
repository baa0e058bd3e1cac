"""A read-out that another package installs, on a laptop and on a server."""

import io
import json
import subprocess

import pandas as pd
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support.browsing import Tabs
from tests.support.calls import User
from tests.support.deployments import PROGRAM, EmbeddedServer
from tests.support.fixtures import QUICK
from tests.support.manual import ROOT

RECIPE = """
name = "large"
stain = "H&E"
readouts = ["large_nuclei"]

[models]
nuclei = "nuclei"

[parameters.large_nuclei]
least_um2 = 35
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """It holds the recipe, and a field with 7 nuclei of about 44 µm² and 13 of about 24."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/support/plugin"))
    image = Image.new("RGB", (500, 400), (235, 160, 200))
    for index in range(20):
        centre = 50 + 100 * (index % 5), 50 + 100 * (index // 5)
        ImageDraw.Draw(image).circle(centre, 7 if index < 7 else 5, (70, 30, 120))
    image.save(tmp_path / "field.png")
    (tmp_path / "large.toml").write_text(RECIPE)
    return tmp_path


def test_it_is_in_the_json_the_page_and_the_summary(folder):
    words = ["analyze", "field.png", "--mpp=0.5", "--assay=large.toml", "--out=out"]
    done = subprocess.run([PROGRAM, *words], cwd=folder, capture_output=True, text=True)
    assert "7 large nuclei" in done.stdout, done.stderr
    assert json.loads((folder / "out/field/report.json").read_bytes())["large_nuclei"] == 7
    assert "7 of 20" in (folder / "out/field/report.html").read_text(encoding="utf-8")
    assert pd.read_csv(folder / "out/summary.csv")["large_nuclei"].tolist() == [7]


def test_it_is_in_the_pdf_and_the_workbench(folder, browser):
    (folder / "server").mkdir()
    with EmbeddedServer(folder / "server", workers=1, **QUICK) as server:
        user = User(server)
        pin = ["studies", "pin", user.study, "--reason=Toy", "--assay", folder / "large.toml"]
        subprocess.run([PROGRAM, *pin], env=server.environment, check=True)
        path = user.reported((folder / "field.png").read_bytes())
        pdf = PdfReader(io.BytesIO(user.call("GET", f"{path}/report.pdf").data))
        assert "7 of 20" in " ".join(page.extract_text() for page in pdf.pages)
        assert user.get("/v1/results")["items"][0]["large_nuclei"] == 7
        tabs = Tabs(browser, server.url)
        page = tabs.open(user.key, path.removeprefix("/v1"))
        expect(page.get_by_role("table", name="Large nuclei")).to_contain_text("7 of 20")
        tabs.close()
        assert tabs.errors == []
