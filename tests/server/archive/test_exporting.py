"""The export and the download of slides, where things go wrong. The trial's test has the rest."""

import io
import json
import shutil
import zipfile
from types import SimpleNamespace

import pytest
import urllib3
from sqlalchemy import update

from pathotyper.errors import InputRejected, ObjectDamaged, ObjectMissing
from pathotyper.server.archive.checksums import verify_archive
from pathotyper.server.archive.exporting import export_study
from pathotyper.server.archive.locking import freeze_study
from pathotyper.server.db.tables import study_locks
from tests.support.calls import User, picture, problem

SUBJECTS = ("../../S 1/x", "Zoë", "zoë", "CON", None)


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("scan.png", content)
    return file.getvalue()


class Study:
    """It is not locked. Its first slide is a zip, and its second needs several pieces."""

    def __init__(self, embedded):
        self.user, self.records = User(embedded, user="ada"), embedded.records
        self.slides = [zipped(picture()), picture() + bytes(3 * 2**20)]
        self.slides += [picture() for _ in SUBJECTS[2:]]
        hook = {"callback_url": f"{embedded.url}/healthz?token=hunter2"}
        self.paths = [
            self.user.accepted(slide, subject=subject, **(hook if subject == "CON" else {}))
            for slide, subject in zip(self.slides, SUBJECTS, strict=True)
        ]
        self.ids = [self.user.ended(path)["id"] for path in self.paths]
        self.objects = embedded.settings["data"] / "objects"

    def export(self, out, **options):
        return export_study(self.records, self.user.study, out, **options)


@pytest.fixture(scope="module")
def study(embedded):
    return Study(embedded)


@pytest.fixture
def spoil(study):
    """Change a byte of the one object that a pattern matches, for the length of a test."""
    kept = {}

    def change(pattern, content=None):
        (path,) = study.objects.glob(pattern)
        kept[path] = whole = path.read_bytes()
        path.unlink()  # A cached copy may be a link to it.
        path.write_bytes(content or whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:])
        return path

    yield change
    for path, whole in kept.items():
        path.write_bytes(whole)


def test_any_subject_gets_a_folder_of_its_own_inside_the_archive(study, tmp_path):
    out = tmp_path / "a/b/out"
    assert not study.export(out, with_slides=True).locked
    assert verify_archive(out).faults == []
    found = {p.parent.name: p for p in tmp_path.rglob("biopsy.json")}
    folders = [found[each].relative_to(out).parts[:3] for each in study.ids]
    names = ["_.._S 1_x", "Zoë", "zoë-2", "_CON", "no-subject"]
    assert folders == [("subjects", name, "no-visit") for name in names]
    for biopsy_id, subject, slide in zip(study.ids, SUBJECTS, study.slides, strict=True):
        record = json.loads(found[biopsy_id].read_bytes())
        name = record["slides"][0]["file"]
        assert name == ("slide-0.zip" if subject == SUBJECTS[0] else "slide-0.png")
        assert (record["subject"], found[biopsy_id].with_name(name).read_bytes()) == (
            subject,
            slide,
        )
    everything = b"".join(path.read_bytes() for path in out.rglob("*.json*"))
    for secret in (b"hunter2", b"whsec_", study.user.key.encode()):
        assert secret not in everything


@pytest.mark.parametrize(
    ("pattern", "content", "named"),
    [
        ("biopsies/{1}/reports/*/*/report.pdf", None, "report.pdf of the biopsy {1}"),
        ("biopsies/{1}/slides/0", None, "slide-0.png of the biopsy {1}"),
        ("biopsies/{0}/slides/0", zipped(picture()), "of the biopsy {0}"),
    ],
    ids=["report", "slide", "zip"],
)
def test_damage_is_never_given_a_checksum(study, spoil, tmp_path, pattern, content, named):
    spoil(pattern.format(*study.ids), content)
    with pytest.raises(ObjectDamaged, match=named.format(*study.ids)):
        study.export(tmp_path, with_slides=True)
    assert list(tmp_path.iterdir()) == []


def test_missing_object_is_named(study, spoil, tmp_path):
    spoil(f"biopsies/{study.ids[2]}/reports/*/*/report.html").unlink()
    with pytest.raises(ObjectMissing, match=f"report.html of the biopsy {study.ids[2]}"):
        study.export(tmp_path)


def test_frozen_table_that_was_altered_is_refused(records, admin, tmp_path):
    freeze_study(records, "trial", "Done")
    with records.database.writing() as connection:
        connection.execute(update(study_locks).values(summary_csv=b"biopsy\n"))
    with pytest.raises(ObjectDamaged, match="table"):
        export_study(records, "trial", tmp_path / "out")


def test_folder_in_use_and_a_small_disk_are_refused(study, tmp_path, monkeypatch):
    (tmp_path / "README.txt").write_text("Mine")
    with pytest.raises(InputRejected, match="not empty"):
        study.export(tmp_path)
    assert (tmp_path / "README.txt").read_text() == "Mine"
    with pytest.raises(InputRejected, match="cannot be written"):
        study.export(tmp_path / "README.txt/out")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=3 * 2**20))
    with pytest.raises(InputRejected, match="GB free"):
        study.export(tmp_path / "out", with_slides=True)


def test_admin_downloads_a_slide_as_it_was_sent_and_the_trail_says_so(study):
    for place, suffix in enumerate((".zip", ".png")):
        response = study.user.call("GET", f"{study.paths[place]}/slides/0")
        assert response.data == study.slides[place]
        assert f"slide-0{suffix}" in response.headers["Content-Disposition"]
    last = study.user.get(f"{study.paths[1]}/audit")["items"][-1]
    assert (last["action"], last["actor"][:3]) == ("slide.downloaded", "ada")
    assert "no such slide" in problem(study.user.call("GET", f"{study.paths[1]}/slides/1"), 404)


def test_damaged_slide_never_arrives_whole(study, spoil):
    spoil(f"biopsies/{study.ids[1]}/slides/0")
    spoil(f"biopsies/{study.ids[2]}/slides/0")
    with pytest.raises(urllib3.exceptions.ProtocolError):
        study.user.call("GET", f"{study.paths[1]}/slides/0")
    assert "hash" in problem(study.user.call("GET", f"{study.paths[2]}/slides/0"), 500)
