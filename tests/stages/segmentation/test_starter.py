"""The stages from survey to merge, with the model that ships."""

import numpy as np
import pytest
import shapely
from PIL import Image

from pathotyper.analysis import NO_HOST, Task, TissueLabels, TissueMap
from pathotyper.models.assays import Step
from pathotyper.models.bundles import select_models
from pathotyper.stages.segmentation.stage import label, merge
from pathotyper.stages.tiling.stage import cut
from tests.support.stained import glass, surveyed, tissue


def segmented(slide, folder, **options):
    workspace = surveyed(slide, folder, models=select_models({"tissue": "tissue"}), **options)
    for block in workspace.survey(0).blocks:
        cut(Task(Step.CUT, 0, (block,)), workspace)
        label(Task(Step.LABEL, 0, (block,)), workspace)
    merge(Task(Step.MERGE), workspace)
    return workspace


def areas(slide, folder, **options):
    return segmented(slide, folder, **options).load(TissueMap, 0).areas_mm2


def test_blank_slide_gives_an_empty_map(tmp_path):
    assert segmented(glass(300, 300), tmp_path).load(TissueMap, 0) == TissueMap(
        areas_mm2=dict.fromkeys(["tissue", "fat", "artefact", "ink", "out_of_focus"], 0),
        unreadable_mm2=0,
        fragments=(),
        regions=(),
    )


def test_two_pieces_are_mapped_alike_whatever_the_block_size(tmp_path):
    image = glass(700, 900)
    image[40:440, 400:800], image[450:650, 50:250] = tissue(400, 400), tissue(200, 200)
    small, large = (
        segmented(image, tmp_path, block_px=side).load(TissueMap, 0) for side in (256, 1024)
    )
    assert small.areas_mm2 == large.areas_mm2
    assert [fragment.number for fragment in small.fragments] == [1, 2]
    assert [f.area_mm2 for f in small.fragments] == pytest.approx([0.04, 0.01], rel=0.08)
    outline = shapely.from_wkb(small.fragments[0].outline_wkb)
    assert outline.is_valid
    assert outline.bounds == pytest.approx((200, 20, 400, 220), abs=4)


def test_dense_lymphoid_tiles_in_white_are_not_hidden(data, tmp_path):
    for path in sorted((data / "tissue" / "kather-2016" / "lympho").iterdir()):
        image = np.full((256, 256, 3), 255, np.uint8)
        image[48:198, 48:198] = Image.open(path).convert("RGB")
        workspace = segmented(image, tmp_path)
        hosts = workspace.load(TissueLabels, 0, workspace.survey(0).blocks[0]).hosts
        assert np.mean(hosts[6:25, 6:25] != NO_HOST) > 0.98
        assert len(workspace.load(TissueMap, 0).fragments) == 1


@pytest.mark.parametrize(
    "name", ["almost-white-1", "no-tissue", "no-tissue-line", "no-tissue-green-pen"]
)
def test_glass_dust_and_ink_make_no_fragment(data, tmp_path, name):
    workspace = segmented(data / "slides" / "artefacts" / f"{name}.png", tmp_path)
    assert workspace.load(TissueMap, 0).fragments == ()


def test_fat_of_an_unseen_donor_is_fat(data, tmp_path):
    (path,) = (data / "tissue" / "gtex-adipose" / "adipocyte").glob("*RM2N*")
    assert areas(path, tmp_path)["fat"] > 0.9 * 0.512**2
