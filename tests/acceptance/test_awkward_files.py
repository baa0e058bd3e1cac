"""Files rebuilt from faults that users of other tools report. Most hold the pixels of clean.tif."""

import os
import re

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.spatial import KDTree

import pathotyper
from pathotyper.errors import SlideRejected
from tests.support.analyses import analyze_all, read_result, run
from tests.support.released import install_release

LIKE_CLEAN = [
    "padded-dicom",
    "padded-levels.tif",
    "focal-pages.tif",
    "focal-planes.dcm",
    "left-joints.bif",
    "versa.scn",
    "rgb-tag.dcm",
    "named-planes.ome.tif",
    "dim.tif",
]


@pytest.fixture(scope="module")
def results(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    names = ["clean.tif", "swapped.tif", "halved-stale-tag.tif", *LIKE_CLEAN]
    slides = {name: (data / "awkward" / name, None) for name in names}
    halved = np.asarray(Image.open(data / "synovium/example_image.jpg").reduce(2))
    tifffile.imwrite(folder / "halved.tif", np.tile(halved, (4, 4, 1)))
    slides["doubled"] = data / "slides/brightfield/OS-1-detail.ome.tif", 0.5
    return analyze_all(folder, slides | {"halved synovium": (folder / "halved.tif", 0.25)})


def findings(result):
    return {finding["code"]: finding for finding in result.report["quality"]["findings"]}


def centres_um(result):
    (scene,) = result.report["provenance"]["slides"][0]["scenes"]
    return result.cells[["x", "y"]].to_numpy() * 640 / scene["width_px"]


@pytest.mark.parametrize("name", LIKE_CLEAN)
def test_file_gives_the_clean_files_cells_in_their_places(results, name):
    clean, found = results["clean.tif"], results[name]
    distances_um, _ = KDTree(centres_um(found)).query(centres_um(clean))
    assert found.report["evaluable"]
    assert found.report["tissue_area_mm2"] == pytest.approx(0.262, rel=0.03)
    assert len(found.cells) == pytest.approx(len(clean.cells), rel=0.03)
    assert np.mean(distances_um < 2) > 0.9


@pytest.mark.parametrize(
    ("name", "source", "repeats", "points"),
    [
        ("jpeg75.tif", "tissue/bcss/images/1015.jpg", 1, 0.5),
        ("faded-synovium.tif", "synovium/example_image.jpg", 3, 0.2),
    ],
)
def test_compression_and_fading_move_the_plasma_share_little(
    data, tmp_path, name, source, repeats, points
):
    field = np.tile(np.asarray(Image.open(data / source))[:1024, :1024], (1, repeats, 1))
    on_glass = np.pad(field, [(128, 128), (128, 128), (0, 0)], constant_values=243)
    tifffile.imwrite(tmp_path / "source.tif", on_glass)
    slides = {"source": (tmp_path / "source.tif", 0.5), name: (data / "awkward" / name, None)}
    sound, awkward = (result.report for result in analyze_all(tmp_path, slides).values())
    assert awkward["plasma"]["percent"] == pytest.approx(sound["plasma"]["percent"], abs=points)


def test_swapped_channels_do_not_pass_as_h_and_e(results):
    assert not results["swapped.tif"].report["evaluable"]
    assert "red and blue channels" in findings(results["swapped.tif"])["wrong_stain"]["message"]


@pytest.mark.parametrize(
    ("name", "likely"),
    [
        ("halved synovium", "0.5 or more"),
        ("halved-stale-tag.tif", "0.5 or more"),
        ("doubled", "0.25 or less"),
    ],
)
def test_wrong_pixel_size_gets_no_call_and_the_likely_size(results, name, likely):
    finding = findings(results[name])["wrong_pixel_size"]
    assert results[name].report["pathotype"] == "not_evaluable"
    assert finding["blocking"]
    assert f"be {likely}" in finding["message"]
    assert "wrong_pixel_size" not in findings(results["clean.tif"])


@pytest.mark.parametrize(
    ("name", "mpp"),
    [("synovium/example_image.jpg", 0.5), ("nuclei/consep/images/test_01.jpg", 0.25)],
)
def test_file_that_states_no_size_is_refused_with_what_its_nuclei_suggest(data, name, mpp):
    with pytest.raises(SlideRejected, match="states no pixel size") as refusal:
        pathotyper.analyze(data / name)
    (suggested,) = re.findall(r"suggest roughly (\S+) µm", str(refusal.value))
    assert float(suggested) == pytest.approx(mpp, rel=0.3)


def test_server_says_what_the_nuclei_suggest_too(data, embedded):
    slide = "a.jpg", (data / "synovium/example_image.jpg").read_bytes()
    answer = embedded.request("POST", "/v1/biopsies", fields={"slide": slide})
    assert answer.status == 422
    assert re.search(r"states no pixel size.*suggest roughly 0\.[456]", answer.json()["detail"])


def test_pixel_size_is_tested_with_the_first_releases_starters_too(data, tmp_path):
    starters = (f"--model={path}" for path in install_release().glob("**/starters/[cn]*"))
    slides = {"halved": (data / "awkward/halved-stale-tag.tif", None)}
    result = analyze_all(tmp_path, slides, *starters)["halved"]
    assert result.report["provenance"]["bundles"]["nuclei"]["version"] == "1"
    assert findings(result)["wrong_pixel_size"]["blocking"]


def test_asap_region_on_scn_holds_all_the_tissue(data, results, tmp_path):
    slide, region = data / "awkward/bounds.scn", data / "awkward/bounds.xml"
    assert run("analyze", slide, "--roi", region, "--out", tmp_path).returncode == 0
    found = read_result(tmp_path / "bounds")
    assert len(found.cells) == pytest.approx(len(results["clean.tif"].cells), rel=0.01)


def test_accented_name_is_analysed_under_an_ascii_locale(data, results, tmp_path):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = run("analyze", data / "awkward/accented.csv", "--out", tmp_path, env=os.environ | locale)
    assert done.returncode == 0, done.stderr
    assert len(read_result(tmp_path / "gen_u-1").cells) == len(results["clean.tif"].cells)
