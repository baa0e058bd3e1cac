import shutil
import zipfile

import pytest

from pathotyper.errors import SlideRejected
from pathotyper.slides import find_slides, open_slide, slide_files, slide_sha256, unpack_slide
from tests.support.slide_files import BLUE, PINK, flat, read_whole, write_dicom, write_mrxs


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"abc")


def listed(folder, exclude=None):
    return [path.relative_to(folder).as_posix() for path in find_slides(folder, exclude)]


def test_hash_of_one_file_is_its_sha256(tmp_path):
    touch(tmp_path, "a.svs")
    fips_180 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    assert slide_sha256(tmp_path / "a.svs") == fips_180


@pytest.mark.parametrize(("suffix", "part"), [(".vsi", "_{}_/stack1/f.ets"), (".mrxs", "{}/D.dat")])
def test_hash_covers_the_companions_but_not_names_or_litter(tmp_path, suffix, part):
    touch(tmp_path, f"a{suffix}", part.format("a"), f"b{suffix}", part.format("b"))
    touch((tmp_path / part.format("b")).parent, "Thumbs.db", "._f.ets")
    assert slide_sha256(tmp_path / f"a{suffix}") == slide_sha256(tmp_path / f"b{suffix}")
    (tmp_path / part.format("b")).write_bytes(b"abd")
    assert slide_sha256(tmp_path / f"a{suffix}") != slide_sha256(tmp_path / f"b{suffix}")


def test_hash_of_dicom_covers_its_series_alone(tmp_path):
    full = write_dicom(tmp_path / "1.dcm", flat(PINK), 0.25)
    alone = slide_sha256(full)
    half = write_dicom(tmp_path / "2.dcm", flat(PINK, 32, 24), 0.5)
    whole = slide_sha256(tmp_path)
    write_dicom(tmp_path / "3.dcm", flat(BLUE), 0.25, series="1.2.4")
    assert alone != whole == slide_sha256(full) == slide_sha256(half.rename(tmp_path / "0.dcm"))


def test_search_lists_each_slide_once_in_order(tmp_path):
    touch(tmp_path, "s10.SVS", "s2.ndpi", "m.mrxs", "m/preview.jpg", "v.vsi", "_v_/a/b.tif")
    touch(tmp_path, "notes.txt", "._s2.ndpi", ".cache/a.png", "deep/er/a.ome.tif", "out/a.png")
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    expected = ["m.mrxs", "s2.ndpi", "s10.SVS", "v.vsi", "deep/er/a.ome.tif"]
    assert listed(tmp_path, tmp_path / "out") == expected


def test_dicom_series_is_one_entry(tmp_path):
    for name, series, mpp in [
        ("own/IM1", "1.1", 0.25),
        ("own/1.2.840.7", "1.1", 0.5),
        ("mixed/a.dcm", "1.2", 0.25),
        ("mixed/b.dcm", "1.3", 0.25),
        ("mixed/c.DCM", "1.2", 0.5),
    ]:
        write_dicom(tmp_path / name, flat(PINK), mpp, series)
    assert listed(tmp_path) == ["mixed/a.dcm", "mixed/b.dcm", "own"]
    with pytest.raises(SlideRejected, match="holds 2 slides"):
        open_slide(tmp_path / "mixed")


def test_zipped_slide_is_the_same_slide(tmp_path):
    for name in ("sent", "received"):
        (tmp_path / name).mkdir()
    original = write_mrxs(tmp_path / "sent/a.mrxs", {(1, 1): flat(PINK, 64, 64)})
    archive = shutil.make_archive(tmp_path / "a", "zip", tmp_path, "sent")
    unpacked = unpack_slide(archive, tmp_path / "received")
    assert slide_sha256(unpacked) == slide_sha256(original)
    assert (read_whole(unpacked) == PINK).all()


def test_zip_stays_inside_its_folder(tmp_path):
    (tmp_path / "in").mkdir()
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../a.svs", "abc")
    with pytest.raises(SlideRejected, match="outside"):
        unpack_slide(tmp_path / "a.zip", tmp_path / "in")
    assert not (tmp_path / "a.svs").exists()


def test_damaged_or_crowded_zip_is_refused(tmp_path):
    touch(tmp_path, "damaged.zip")
    with pytest.raises(SlideRejected, match="damaged"):
        unpack_slide(tmp_path / "damaged.zip", tmp_path)
    with zipfile.ZipFile(tmp_path / "crowded.zip", "w") as archive:
        for number in range(10_001):
            archive.writestr(str(number), "")
    with pytest.raises(SlideRejected, match="10,000 files"):
        unpack_slide(tmp_path / "crowded.zip", tmp_path)


def test_zip_from_windows_or_a_mac_holds_one_slide(tmp_path):
    original = write_mrxs(tmp_path / "a.mrxs", {(1, 1): flat(PINK, 64, 64)})
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for file in slide_files(original):
            name = file.relative_to(tmp_path)
            archive.writestr("\\".join(name.parts), file.read_bytes())
            archive.writestr(f"__MACOSX/{name.with_name('._' + name.name)}", "abc")
    (tmp_path / "in").mkdir()
    assert slide_sha256(unpack_slide(tmp_path / "a.zip", tmp_path / "in")) == slide_sha256(original)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a", "a/b.svs"], "damaged"),
        (["a" * 300], "damaged"),
        (["a/b.svs", "a\\b.svs"], "two files of one name"),
        (["a/" * 1500 + "b.svs"], "deep"),
    ],
)
def test_zip_whose_names_cannot_be_files_is_refused(tmp_path, names, cause):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in names:
            archive.writestr(name, "abc")
    with pytest.raises(SlideRejected, match=cause):
        unpack_slide(tmp_path / "a.zip", tmp_path)
