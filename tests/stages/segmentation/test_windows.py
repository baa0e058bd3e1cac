import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from pathotyper.errors import BundleRejected
from pathotyper.geometry import Box
from pathotyper.models.bundles import RefinerManifest, Windowing
from pathotyper.models.bundles.selection import check_refiner
from pathotyper.stages.segmentation.classes import Segmenter
from pathotyper.stages.segmentation.views import View
from pathotyper.stages.segmentation.windows import voting_windows
from tests.support.drawn_tissue import FAT, GLASS, MANIFEST, TISSUE, read_classes

STUDY = Windowing(stride_px=32, output_px=1, context_px=96, patch_px=512)
boxes = st.builds(
    lambda left, top, width, height: Box(left, top, left + width, top + height),
    *[st.integers(-40, 3000)] * 2,
    *[st.integers(1, 1400)] * 2,
)
REFINER = RefinerManifest(
    name="drawn",
    version="1",
    mpp=1.0,
    classes=("cartilage", "meniscus"),
    splits="tissue",
    training_data=(),
    licence="none",
)


def coverage(windows, box):
    counts = np.zeros((box.height, box.width), np.uint8)
    for window in windows:
        counts[window.clipped_to(box).slices_in(box)] += 1
    return counts


@given(boxes, st.booleans())
def test_every_pixel_is_inside_the_context_of_one_window(box, fixed):
    windows = STUDY.model_copy(update={"fixed_size": fixed}).windows(box)
    assert (coverage([window.grown(-96) for window in windows], box) == 1).all()
    sides = {side for window in windows for side in (window.width, window.height)}
    assert sides == {512} if fixed else all(side % 32 == 0 and side <= 1280 for side in sides)


@given(boxes)
def test_every_pixel_gets_nine_votes(box):
    assert (coverage(voting_windows(box, STUDY), box) == 9).all()


@pytest.mark.parametrize("left", range(0, 7 * 731, 731))
def test_default_takes_under_two_passes_over_a_block(left):
    block = Box(left, left, left + 732, left + 732)  # 1,024 working pixels, at 0.7 µm
    assert sum(window.area for window in STUDY.windows(block)) < 2 * block.area


def far_sighted(images):
    """Three classes, from the mean colours of 61 × 61 pixels. It sees zeros beyond its image."""
    for image in images:
        means = ndimage.uniform_filter(np.float64(image), (61, 61, 1), mode="constant")
        yield [np.float32(np.moveaxis(means, 2, 0) + np.array([0, 0.3, -0.3])[:, None, None])]


@pytest.mark.parametrize(("mpp", "fixed"), [(0.7, False), (1.0, False), (0.7, True)])
def test_classes_do_not_depend_on_the_blocks(mpp, fixed):
    image = np.random.default_rng(0).integers(0, 256, (512, 768, 3), np.uint8)
    scene = Box(0, 0, 768, 512)

    def in_blocks(context_px, side):
        margins = {"context_px": context_px, "settling_px": context_px // 5}
        sizes = Windowing(stride_px=8, output_px=1, fixed_size=fixed, **margins)
        changes = {"mpp": mpp, "classes": MANIFEST.classes[:3], "windowing": sizes}
        segmenter = Segmenter(far_sighted, MANIFEST.model_copy(update=changes))

        def classes(left, top):
            core = Box(left, top, left + side, top + side).clipped_to(scene)
            held = core.grown(96).clipped_to(scene)
            return segmenter.classify(View(image[held.slices_in(scene)], held, 0.5), core)

        return np.block([[classes(x, y) for x in range(0, 768, side)] for y in range(0, 512, side)])

    whole = in_blocks(40, 1024)
    assert len(np.unique(whole)) == 3
    assert (in_blocks(40, 256) == whole).all()
    assert (in_blocks(0, 256) != whole).mean() > 0.01


@pytest.mark.parametrize(("settling_px", "speck"), [(0, 1), (32, 0)])
def test_settling_clears_an_unsure_speck_and_keeps_a_sure_line(settling_px, speck):
    def red_is_logit(images):
        for image in images:
            logits = np.float32(image[2::4, 2::4, 0]) - 100
            yield [np.stack([np.zeros_like(logits), logits])]

    image = np.full((256, 256, 3), 90, np.uint8)
    image[40:56, 40:56], image[160:164] = 101, 105
    sizes = Windowing(context_px=32, settling_px=settling_px)
    changes = {"mpp": 1.0, "classes": MANIFEST.classes[:2], "windowing": sizes}
    view = View(image, Box(0, 0, 256, 256), 1.0)
    expected = np.zeros((64, 64), np.uint8)
    expected[10:14, 10:14], expected[40] = speck, 1
    classes = Segmenter(red_is_logit, MANIFEST.model_copy(update=changes)).classify(view, view.box)
    assert (classes == expected).all()


def test_refiner_runs_only_on_its_class_and_changes_no_other():
    drawing = np.full((1024, 1024), GLASS, np.uint8)
    drawing[:64, :128], drawing[896:, 960:], drawing[400:600, 400:600] = TISSUE, TISSUE, FAT
    shown = []

    def second_where_green(images):
        for image in images:
            shown.append(image.size // 3)
            green = np.float32(image[2::4, 2::4, 1])
            yield [np.stack([255 - green, green])]

    green = np.zeros_like(drawing)
    green[:, 64:] = 255
    view = View(np.dstack([drawing, green, green]), Box(0, 0, 1024, 1024), 0.5)
    segmenter = Segmenter(read_classes, MANIFEST, (second_where_green, REFINER))
    names = np.array(segmenter.manifest.classes)[segmenter.classify(view, view.box)]

    counts = dict(zip(*np.unique(names, return_counts=True), strict=True))
    assert counts == {"cartilage": 64, "meniscus": 64 + 128, "fat": 625, "glass": 128**2 - 881}
    assert sum(shown) < 0.1 * 512**2
    assert segmenter.manifest.analysed == ("cartilage", "meniscus", "fat")


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"splits": "bone"}, "splits the class 'bone'"), ({"classes": ("fat", "b")}, "both have")],
)
def test_refiner_for_another_model_is_refused(changes, message):
    with pytest.raises(BundleRejected, match=message):
        check_refiner(REFINER.model_copy(update=changes), MANIFEST)
