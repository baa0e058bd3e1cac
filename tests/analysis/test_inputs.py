from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathotyper.analysis import Biopsy
from pathotyper.analysis.folder_names import folder_names
from pathotyper.analysis.inputs import BiopsyRequest, SlideRequest, collect_biopsies
from pathotyper.errors import InputRejected
from tests.support.slide_files import PINK, flat, write_dicom


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def collect(*sources, mpp=None, roi=None, exclude=None):
    return collect_biopsies([Path(source) for source in sources], mpp=mpp, roi=roi, exclude=exclude)


def names(*sources, **options):
    return [biopsy.name for biopsy in collect(*sources, **options)]


def test_each_file_is_a_biopsy_named_without_its_suffix_even_if_missing():
    assert names("a.svs", "b.OME.TIFF", "c.v2.png", "1.2.840") == ["a", "b", "c.v2", "1.2.840"]


def test_names_are_distinct_visible_and_not_the_summarys():
    found = names("x/a.svs", "y/A.tif", ".b.svs", "summary.csv.svs", "con.svs", "...svs")
    assert found == ["a", "A-2", "b", "summary.csv-2", "_con", "biopsy"]


@given(st.lists(st.text("aAé\u0301 .-2/\\\0\udc80", max_size=4) | st.just("é" * 300)))
def test_any_wishes_give_one_safe_folder_each(wishes):
    found = folder_names(wishes)
    assert len({name.casefold() for name in found}) == len(wishes)
    for name in found:
        assert Path(name).parts == (name,)
        assert not name.startswith(".")
        assert not {"\\", "\0"} & set(name)
        assert len(name.encode()) <= 255


def test_slide_given_twice_is_analysed_once():
    write("in/a.svs")
    Path("link.svs").symlink_to("in/a.svs")
    assert names("in/a.svs", "in", "in/../in/a.svs", "link.svs") == ["a"]


def test_files_of_one_dicom_series_are_one_biopsy():
    files = [write_dicom(Path(f"knee.1/{mpp}.dcm"), flat(PINK), mpp) for mpp in (1, 2)]
    assert names(*files) == ["1"]
    assert names("knee.1", *files) == ["knee.1"]


def test_a_slides_own_folder_in_a_glob_is_passed_over():
    write("_a_/stack1/frame.ets")
    assert names("_a_", write("a.vsi")) == ["a"]


def test_output_folder_is_not_searched_unless_it_is_named():
    write("a.svs")
    write("out/b.png")
    assert names(".", exclude=Path("out")) == ["a"]
    assert names("out", exclude=Path("out")) == ["b"]


def test_empty_folder_is_refused():
    write("in/notes.txt")
    with pytest.raises(InputRejected, match="in: The folder holds no slides"):
        collect("in")


def test_rows_that_share_a_name_are_one_biopsy_and_beat_the_options():
    text = "slide,biopsy,subject,mpp,roi\na.svs,K,007,0.25,\nb.svs,,,,\nc.svs,K,,,c.json\nd.svs,,,,"
    folder, roi = Path("in"), Path("all.json")
    levels = (
        SlideRequest(folder / "a.svs", 0.25, roi),
        SlideRequest(folder / "c.svs", 0.5, folder / "c.json"),
    )
    assert collect(write("in/m.csv", text), mpp=0.5, roi=roi) == [
        BiopsyRequest("K", Biopsy(name="K", subject="007"), levels),
        BiopsyRequest("b", Biopsy(), (SlideRequest(folder / "b.svs", 0.5, roi),)),
        BiopsyRequest("d", Biopsy(), (SlideRequest(folder / "d.svs", 0.5, roi),)),
    ]


def test_slide_that_is_also_in_a_manifest_keeps_its_row():
    manifest = write("m.CSV", "slide,biopsy\na.svs,../knee")
    assert names("b.svs", "a.svs", manifest, manifest) == ["b", "_knee"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("slide,biopsy,visit\na,K,1\nb,K,2", "Line 3 gives another visit than line 2"),
        ("slide\na.svs\n\n./a.svs", "Line 4 lists the same slide as line 2"),
    ],
)
def test_contradictions_are_refused(text, cause):
    with pytest.raises(InputRejected, match=f"m.csv: {cause}"):
        collect(write("m.csv", text))


def test_implausible_option_is_refused_once_for_all_slides():
    with pytest.raises(InputRejected, match="--mpp"):
        collect("a.svs", mpp=0)
