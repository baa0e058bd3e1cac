import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathotyper.analysis.manifest import read_manifest
from pathotyper.errors import InputRejected


def read(folder, content):
    (folder / "m.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_manifest(folder / "m.csv")


@pytest.mark.parametrize(
    "text",
    [
        "slide,biopsy,subject,mpp,roi\nin/a.svs,K,007,0.25,a.xml\n",
        "\ufeffSLIDE;Biopsy;Subject;MPP;ROI\r\nin\\a.svs;K;007;0,25;a.xml\r\n;;;;\r\n",
        "File\tBiopsy name\tSubject ID\tPixel size (µm)\tRegion\rin/a.svs\tK\t007\t0.25 µm\ta.xml",
        'Slides\n\nslide, biopsy, subject, µm/px, roi\n\nin/a.svs , K, "007", "0,25", a.xml,,',
        "sep=;\nnotes, if any;path;name;biopsy;subject;mpp;roi\nx, y;in/a.svs;Z;K;007;.25;a.xml",
    ],
)
def test_manifest_reads_alike_however_it_was_saved(tmp_path, text):
    (row,) = read(tmp_path, text)
    assert (row.slide, row.roi) == (tmp_path / "in/a.svs", tmp_path / "a.xml")
    assert (row.biopsy, row.fields, row.mpp) == ("K", {"subject": "007"}, 0.25)


def test_a_name_column_may_be_the_patients_so_it_names_no_biopsy(tmp_path):
    (row,) = read(tmp_path, "file,name\na.svs,Smith")
    assert row.biopsy is None


@pytest.mark.parametrize("header", ["Patient ID,Time point", "USUBJID,Visit", "mouse,visit_name"])
def test_usual_names_for_the_subject_and_visit_are_understood(tmp_path, header):
    (row,) = read(tmp_path, f"file,{header}\na.svs,007,2")
    assert row.fields == {"subject": "007", "visit": "2"}


def test_na_is_no_name_or_number_but_may_be_a_site(tmp_path):
    (row,) = read(tmp_path, "slide,biopsy,site,mpp,roi\na.svs,NA,NA,NA,NA")
    assert (row.biopsy, row.fields, row.mpp, row.roi) == (None, {"site": "NA"}, None, None)


@given(st.sampled_from(",;\t|"), st.text('0é,;|\t" \n=', min_size=1).map(str.strip).filter(bool))
def test_any_text_survives(tmp_path_factory, separator, subject):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("slide", "subject"), ("a.svs", subject)])
    (row,) = read(tmp_path_factory.getbasetemp(), text.getvalue())
    assert row.fields == {"subject": subject}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        ("a.svs,K", "no header row"),
        ("slide\n\n", "lists no slides"),
        ("slide,Slide\na,b", "Line 1 has two columns for slide"),
        ("slide,subject\na,1\n,2", "Line 3 names no slide"),
        ("slide,mpp\na,0,25", "Line 2 has more values"),
        ("slide,mpp\na,40x", "Line 2 gives mpp as '40x'"),
        ("slide,mpp\na,inf", "Line 2 gives mpp as 'inf'"),
        ('slide,subject\na,"1\nb,2', "Line 2 has a stray quote"),
        ("slide\na\0", "Line 2 holds a NUL"),
        ("slide\né".encode("cp1252"), "CSV UTF-8"),
        pytest.param(b" " * 21 * 2**20, "larger than 20 MiB", id="oversize"),
    ],
)
def test_bad_manifest_is_refused_with_line_and_cause(tmp_path, content, cause):
    with pytest.raises(InputRejected, match=cause):
        read(tmp_path, content)


def test_dates_follow_the_order_that_their_column_shows(tmp_path):
    text = "slide,Accession No.,Collection date\na,007,01/02/2024\nb,NA,NA\nc,,{}"
    assert [row.fields for row in read(tmp_path, text.format("02/13/2024"))] == [
        {"accession": "007", "collected": "2024-01-02"},
        {},
        {"collected": "2024-02-13"},
    ]
    with pytest.raises(InputRejected, match="Line 2 gives collected as '01/02/2024', which could"):
        read(tmp_path, text.format(""))
