import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from roifile import ImagejRoi, roiwrite

from pathotyper.errors import InputRejected
from pathotyper.geometry import Box
from pathotyper.training.nuclei.outlines.drawings import paint
from pathotyper.training.nuclei.outlines.listing import list_outlined
from pathotyper.training.nuclei.outlines.patches import read_patches
from pathotyper.training.nuclei.outlines.splits import split_images, unseen
from pathotyper.training.user_slides import only_scene
from tests.support.outlined import SIDE_PX, write_cells, write_shapes

SQUARES = [(10, 10, 20, 20), (30, 10, 42, 20), (100, 100, 110, 114)]


def patches(source):
    (image,) = list_outlined(source, mpp=0.5)
    with only_scene(image.path, image.mpp) as scene:
        return list(read_patches(image, scene.extent))


def areas(cells):
    return sorted(np.unique(cells.instances, return_counts=True)[1][1:].tolist())


def labels(values, dtype):
    image = np.zeros((SIDE_PX, SIDE_PX, *np.shape(values[0])), dtype)
    for (left, top, right, bottom), value in zip(SQUARES, values, strict=True):
        image[top:bottom, left:right] = value
    return Image.fromarray(image)


def table(folder, text):
    (folder / "list.csv").write_text(text, encoding="utf-8")
    return folder / "list.csv"


@pytest.fixture
def folder(tmp_path):
    write_cells(tmp_path / "a.png")
    return tmp_path


@pytest.mark.parametrize(
    ("name", "values", "dtype"),
    [
        ("labels/a.png", [7, 300, 60000], np.uint16),
        ("Masks/A.tif", [1, 2, 3], np.float32),
        ("a_mask.png", [255, 255, 255], np.uint8),
        ("a_labels.png", [(255, 0, 0), (0, 255, 0), (0, 0, 9)], np.uint8),
    ],
)
def test_label_images_as_tools_save_them_give_the_same_cells(folder, name, values, dtype):
    (folder / name).parent.mkdir(exist_ok=True)
    labels(values, dtype).save(folder / name)
    (patch,) = patches(folder)
    assert areas(patch.reference) == [100, 120, 140]
    assert patch.complete.all()


def test_names_that_imagej_gives_are_no_classes(folder):
    rings = [np.array(shapely.box(*square).exterior.coords, dtype=int) for square in SQUARES]
    names = ["0015-0015", "T cell-1", "T cell-2"]
    roiwrite(
        folder / "a.zip",
        [ImagejRoi.frompoints(r, name=n) for r, n in zip(rings, names, strict=True)],
    )
    (patch,) = patches(folder)
    assert (areas(patch.reference), patch.reference.named()) == ([100, 120, 140], ["T cell"] * 2)


def test_classes_that_end_in_a_number_stay_apart_outside_imagej(folder):
    names = ["cDC 1", "cDC 2", "Th-17"]
    write_shapes(folder / "a.geojson", zip(shapely.box(*np.transpose(SQUARES)), names, strict=True))
    assert patches(folder)[0].reference.named() == names


def test_box_around_outlines_bounds_what_is_complete_less_what_is_ignored(folder):
    cells = [(shapely.box(x, 10, x + 5, 15), "T") for x in (10, 20, 30)]
    others = [(shapely.box(5, 5, 45, 35), None), (shapely.box(35, 25, 45, 35), "Ignore*")]
    write_shapes(folder / "a.geojson", cells + others)
    (patch,) = patches(folder)
    assert (areas(patch.reference), patch.complete.sum()) == ([25] * 3, 40 * 30 - 100)


def test_rows_of_one_image_are_its_classes_and_its_observers(folder):
    for name, square in zip("xyz", SQUARES, strict=True):
        write_shapes(folder / f"{name}.geojson", [(shapely.box(*square), None)])
    rows = "a.png;x.geojson;T;A\na.png;y.geojson;B;A\n\na.png;z.geojson;T;B\n"
    (patch,) = patches(table(folder, f"My study\nImage;Outlines;Class;Observer\n{rows}"))
    assert {name: cells.named() for name, cells in patch.by_observer.items()} == {
        "A": ["T", "B"],
        "B": ["T"],
    }


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda f: None, "no files of outlines"),
        (lambda f: Image.new("L", (9, 9)).save(f / "a_mask.png"), "9 × 9 pixels"),
        (lambda f: (f / "a_mask.png").write_text("no"), "cannot be read"),
        (lambda f: write_cells(f / "a_mask.png"), "not a label image"),
        (lambda f: write_shapes(f / "a.json", [(shapely.Point(1, 1), None)]), "only points"),
        (lambda f: write_shapes(f / "a.json", [(shapely.box(500, 0, 509, 9), None)]), "beyond"),
    ],
)
def test_bad_outlines_are_refused_with_their_file_and_the_cause(folder, write, cause):
    write(folder)
    with pytest.raises(InputRejected, match=rf"a(_mask)?\.(png|json).*{cause}"):
        patches(folder)


@given(st.integers(-40, 40), st.integers(-40, 40))
def test_a_box_is_painted_as_its_part_of_the_whole(left, top):
    shapes = shapely.buffer(shapely.points([[10, 10], [14, 12], [40, 30]]), [9, 4, 6.5])
    whole, box = Box(-40, -40, 70, 70), Box(left, top, left + 30, top + 25)
    assert (paint(shapes, box) == paint(shapes, whole)[box.slices_in(whole)]).all()


def listed(folder, rows):
    for index in range(len(rows)):
        (folder / f"{index}.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes([index]))
    lines = [f"{index}.png,{index}.json,{row}" for index, row in enumerate(rows)]
    return list_outlined(table(folder, "\n".join(["slide,outlines,subject,split", *lines])))


def test_no_subject_is_divided_and_only_unseen_subjects_are_scored(tmp_path):
    images = listed(tmp_path, [f"s{index % 10}," for index in range(30)])
    splits = split_images(images)
    subjects = {name: {image.subject for image in some} for name, some in splits.items()}
    assert [len(subjects[name]) for name in ("train", "validation", "test")] == [7, 1, 2]
    assert len(set.union(*subjects.values())) == 10
    one_of_each = {i.subject: i.fingerprint for i in splits["train"] + splits["validation"]}
    assert unseen(images, one_of_each.values()) == splits["test"]


def test_stated_splits_are_kept(tmp_path):
    splits = split_images(listed(tmp_path, ["a,Train", "b,VAL", "c,test", "c,"]))
    assert [[i.subject for i in some] for some in splits.values()] == [["a"], ["b"], ["c", "c"]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(["a,train", "A,test"], "both splits"), (["a,", "a,"], "two subjects"), (["a,dev"], "'dev'")],
)
def test_splits_that_would_leak_or_cannot_tune_are_refused(tmp_path, rows, cause):
    with pytest.raises(InputRejected, match=cause):
        split_images(listed(tmp_path, rows))
