import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter

pytest.importorskip("torch")

from pathotyper.geometry import Box, Extent, PixelSize
from pathotyper.models.bundles.roles import assign_roles, named_background
from pathotyper.training.tissue.drawings import UNANNOTATED, check_drawings
from pathotyper.training.tissue.examples import AnnotatedSlide, AnnotationSources, collect_examples
from pathotyper.training.tissue.legend import Legend
from pathotyper.training.tissue.splits import choose_splits
from tests.support.annotated import write_geojson, write_slides
from tests.support.foreign_models import command

MASKS = ("--masks", "masks", "--classes", "glass,muscle,bone")
SHAPES = ("--annotations", "annotations")


@pytest.fixture
def mask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_slides(tmp_path)


def refusal(*options, images="slides"):
    done = command("train", "tissue", "--images", images, "--mpp", 0.5, "--out", "own", *options)
    assert done.exit_code == 1, done.output
    assert not Path("own").exists()
    return done.output.splitlines()[-1]


def drawn(masks, classes=()):
    """The first slide's classes at its own pixel size, and what the user was told."""
    said = []
    sources = AnnotationSources(
        Path("slides"), Path("masks" if masks else "annotations"), masks, 0.5, classes
    )
    examples = collect_examples(sources, said.append)
    drawings = check_drawings(examples, sources, said.append)
    codes = Legend(drawings.classes, {}).codes(drawings.classes)
    drawing = drawings.open(examples[0], Extent(384, 384, PixelSize(0.5, 0.5)), codes)
    return drawing(Box(0, 0, 384, 384), 0.5), " ".join(said)


def test_an_export_named_for_a_series_finds_its_slide(mask):
    Path("annotations/s0.geojson").rename("annotations/S0.ome.tif - Image0.geojson")
    assert "left out" not in drawn(False)[1]


def test_an_ignored_area_is_not_taught_as_the_class_around_it(mask):
    shapes = [("bone", shapely.box(0, 0, 200, 200)), ("Ignore*", shapely.box(100, -50, 400, 400))]
    write_geojson(Path("annotations/s0.geojson"), [*shapes, ("Region*", shapely.box(0, 0, 50, 50))])
    assert drawn(False, ("bone",))[0][20, [20, 150]].tolist() == [0, UNANNOTATED]


@pytest.mark.parametrize("shape", [shapely.box(500, 0, 600, 90), shapely.box(0, 0, 1536, 1536)])
def test_annotations_that_miss_the_slide_are_refused(mask, shape):
    write_geojson(Path("annotations/s1.geojson"), [("bone", shape)])
    assert "s1.geojson: The annotations miss the slide" in refusal(*SHAPES)


@pytest.mark.parametrize("drawings", [MASKS[:2], SHAPES])
def test_class_with_no_pixels_is_refused(mask, drawings):
    message = refusal(*drawings, "--classes", "glass,muscle,bone,fat")
    assert "'fat' has no pixels in any slide" in message


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("s0.png,a,train\nslides/s0.png,b,test", "Line 3 lists the same slide as line 2"),
        ("s0.png,a,train\nslides/copy.png,b,Test", "s0.png in train, and slides/copy.png in test"),
        ("s0.png,a,train\nslides/s1.png,A,val", "a is in both splits"),
        ("s0.png,a,test\nslides/s1.png,b,test", "no pixels in the training slides"),
        ("s0.png,a,later", "Write train, validation or test"),
    ],
)
def test_bad_splits_are_refused(mask, rows, message):
    for folder in ("slides", "masks"):
        shutil.copy(f"{folder}/s0.png", f"{folder}/copy.png")
    Path("slides.csv").write_text(f"slide,subject,split\nslides/{rows}\n")
    assert message in refusal(*MASKS, images="slides.csv")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda mask: mask * 3, "holds the value 3"),
        (lambda mask: mask[::2, ::2], "192 × 192 pixels, but its image has 384 × 384"),
        (lambda mask: np.dstack([mask, mask * 9, mask]), "not colours"),
    ],
)
def test_bad_mask_is_refused(mask, change, message):
    Image.fromarray(change(mask)).save("masks/s1.png")
    assert message in refusal(*MASKS)


def test_bad_merges_and_roles_are_refused(mask):
    assert "'fat', which is no class" in refusal(*MASKS, "--merge", "soft=muscle,fat")
    assert "a class already" in refusal(*MASKS, "--merge", "glass=muscle,bone")
    assert "Every class is" in refusal(*MASKS, "--artefact", "muscle", "--artefact", "bone")


def test_masks_are_read_however_they_were_saved(mask):
    palette = Image.fromarray(mask).convert("P")
    palette.putpalette([9, 9, 9, 255, 0, 0, 0, 0, 255])
    forms = {"s0.png": palette, "S0_mask.TIF": Image.fromarray(mask.astype(np.uint16))}
    forms["s0.png-labels.png"] = Image.fromarray(mask).convert("RGB")
    Path("masks/s0.png").unlink()
    for name, image in forms.items():
        image.save(Path("masks", name))
        assert (drawn(True, ("a", "b", "c"))[0] == mask).all()
        Path("masks", name).unlink()


@pytest.mark.parametrize("blur_px", [0, 8])
def test_white_is_the_second_of_two_classes_even_with_grey_edges(mask, blur_px):
    sharp = Image.fromarray(mask == 2).convert("L")
    for name in ("s0", "s1"):
        sharp.filter(ImageFilter.GaussianBlur(blur_px)).save(f"masks/{name}.png")
    classes, said = drawn(True, ("other", "bone"))
    assert (classes == (mask == 2)).all()
    assert "white is bone" in said


def test_third_grey_is_not_taken_for_an_edge(mask):
    mask = np.uint8([0, 0, 255])[mask]
    mask[:20] = 128
    for name in ("s0", "s1"):
        Image.fromarray(mask).save(f"masks/{name}.png")
    assert "holds the value 128" in refusal("--masks", "masks", "--classes", "a,b")


def test_inner_shapes_lie_on_top_and_holes_stay_unannotated(mask):
    ring = shapely.box(20, 20, 320, 320) - shapely.box(200, 200, 300, 300)
    shapes = [("Bone", shapely.Point(100, 100).buffer(60)), ("muscle", ring)]
    shapes += [("Region*", shapely.box(0, 0, 384, 384)), (None, shapely.box(0, 0, 9, 9))]
    write_geojson(Path("annotations/s0.geojson"), shapes)
    classes, said = drawn(False, ("muscle", "bone"))
    assert np.sum(classes == 1) == pytest.approx(np.pi * 60**2, rel=0.025)
    assert np.sum(classes != UNANNOTATED) == pytest.approx(300**2 - 100**2, rel=0.015)
    assert "ignored: (no class), Region*, glass" in said


def test_roles_follow_the_names():
    classes = ("Synovium", "marrow_fat", "Out-of-focus", "pen mark", "Background", "pink", "fatal")
    roles = assign_roles(classes, named_background(classes, None), ())
    assert (roles["background"], roles["hollow"]) == ("Background", ("marrow_fat",))
    assert (roles["excluded"], roles["marks"]) == (("Out-of-focus", "pen mark"), ("pen mark",))


def examples(batches):
    return [
        AnnotatedSlide(
            Path(f"{n}"), None, Path(f"{n}"), f"{n * 7919 % 1009:04}", f"m{n // 2}", batch, None
        )
        for n, batch in enumerate(batches)
    ]


def test_specimens_are_split_70_15_15_within_each_batch():
    slides = examples(["A"] * 80 + ["B"] * 40)
    splits = choose_splits({slide: {0} for slide in slides}, {})
    counts = Counter((slide.batch, splits[slide.specimen]) for slide in slides)
    assert [counts[b, s] for b in "AB" for s in ("train", "validation", "test")] == [
        *(56, 12, 12),
        *(28, 6, 6),
    ]


@given(st.lists(st.sets(st.integers(0, 9), min_size=1, max_size=2), min_size=1, max_size=30))
def test_every_class_stays_in_training(classes):
    present = dict(zip(examples([None] * len(classes)), classes, strict=True))
    splits = choose_splits(present, {})
    taught = [own for slide, own in present.items() if splits[slide.specimen] == "train"]
    assert set().union(*taught) == set().union(*classes)
