import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from pathotyper.errors import InputRejected, SlideRejected
from pathotyper.server.biopsies.changes import correct_biopsy
from pathotyper.server.biopsies.deliveries import check_callback
from pathotyper.server.biopsies.intake import replayed_biopsy
from pathotyper.server.biopsies.repeats import Idempotency
from pathotyper.server.biopsies.uploads import begin_upload, get_upload
from pathotyper.server.db import Conflict, Forbidden, KeyReused, NotFound, open_records
from pathotyper.server.db.audit import read_trail
from pathotyper.server.db.biopsies import list_biopsies
from pathotyper.server.settings import ServiceSettings
from pathotyper.slides import slide_sha256
from pathotyper.slides.incoming import examine_slide
from tests.support.records import new_caller, noise_slide, submit


def stored_slides(records):
    return records.store.within("biopsies").keys()


def test_same_key_and_body_at_once_give_one_biopsy(records, admin, slide):
    def post(_):
        return submit(records, admin, slide, idempotency=Idempotency("k", "body")).id

    with ThreadPoolExecutor(8) as threads:
        (biopsy_id,) = set(threads.map(post, range(8)))
    assert stored_slides(records) == {f"{biopsy_id}/slides/0"}
    with pytest.raises(KeyReused):
        submit(records, admin, slide, idempotency=Idempotency("k", "another body"))


def test_idempotency_keys_of_two_sites_do_not_meet(records, slide):
    callers = [new_caller(records, site=site) for site in ("leeds", "york")]
    made = [submit(records, c, slide, idempotency=Idempotency("k", c.site)) for c in callers]
    assert [biopsy.site for biopsy in made] == ["leeds", "york"]


def test_request_makes_no_twin_of_a_biopsy_that_moved_to_another_site(
    records, admin, slide, tmp_path
):
    leeds, once = new_caller(records, site="leeds"), Idempotency("k", "body")
    posts = (admin, slide), (leeds, noise_slide(tmp_path, 1))
    ids = [submit(records, *post, idempotency=once).id for post in posts]
    for biopsy_id in ids:
        correct_biopsy(records, admin, biopsy_id, {"site": "york"}, "Wrong site")
    assert submit(records, admin, slide, idempotency=once).id == ids[0]
    with pytest.raises(Conflict, match="another site"):
        submit(records, leeds, slide, idempotency=once)


def test_of_two_subjects_that_claim_a_slide_at_once_one_gets_it(records, admin, slide):
    with ThreadPoolExecutor(4) as threads:
        posts = [threads.submit(submit, records, admin, slide, subject=s) for s in "abcd"]
    assert sum(isinstance(post.exception(), Conflict) for post in posts) == 3
    assert len(stored_slides(records)) == 1


def test_slide_of_another_site_or_study_is_not_revealed(records, admin, slide):
    first = submit(records, new_caller(records, site="leeds"), slide, subject="a")
    submit(records, new_caller(records, study="other"), slide, subject="b")
    second = submit(records, new_caller(records, site="york"), slide, subject="c")
    (flag,) = (e for e in read_trail(records) if e.action == "slide.under_two_subjects")
    assert first.id in flag.details
    assert first.id not in repr(list(read_trail(records, biopsy_id=second.id)))
    with pytest.raises(Conflict, match="another subject"):
        submit(records, admin, slide, subject="d")


def test_refused_biopsy_leaves_nothing(records, slide):
    leeds = new_caller(records, site="leeds")
    with pytest.raises(Forbidden):
        submit(records, leeds, slide, site="york")
    with pytest.raises(InputRejected, match="subject"):
        submit(records, leeds, slide, subject="a\0b")
    with pytest.raises(InputRejected, match="not allowed"):
        submit(records, leeds, slide, callback_url="http://127.0.0.1:8000/hook")
    assert not list_biopsies(records, leeds, {}).items
    assert not stored_slides(records)


@pytest.mark.parametrize(
    "url",
    [
        "http://hooks.test:8001/",
        "http://hooks.test.other.test:8000/",
        "http://hooks.test:8000@other.test/",
        "http://other.test\\@hooks.test:8000/",
        "ftp://hooks.test:8000/",
        "hooks.test:8000",
    ],
)
def test_callback_must_name_an_allowed_host_and_port(url):
    settings = ServiceSettings(webhook_hosts="other, Hooks.test:8000")
    with pytest.raises(InputRejected, match="callback_url"):
        check_callback(url, settings)
    check_callback("https://HOOKS.test:8000/a", settings)


def test_zip_has_the_hash_of_the_slide_inside(slide, tmp_path):
    with zipfile.ZipFile(tmp_path / "upload", "w") as packed:
        packed.write(slide.path, "folder/slide.png")
    assert examine_slide(tmp_path / "upload", 0.5).sha256 == slide_sha256(slide.path)
    (tmp_path / "upload").write_text("not a slide")
    with pytest.raises(SlideRejected):
        examine_slide(tmp_path / "upload", 0.5)


def test_a_repeated_post_leaves_no_second_copy_of_its_uploads(records, admin, slide):
    idempotency = Idempotency("k", "body")
    first = submit(records, admin, slide, idempotency=idempotency)
    again = begin_upload(records, admin, 10)
    assert replayed_biopsy(records, admin, idempotency, [again.id]).id == first.id
    with pytest.raises(NotFound):
        get_upload(records, admin, again.id)


def test_a_database_password_with_a_bare_at_sign_is_refused_unshown():
    url = "postgresql://me:pw@hunter2@127.0.0.1/x"
    with pytest.raises(InputRejected, match="%40") as caught:
        open_records(ServiceSettings(database_url=url, s3_url="http://127.0.0.1"))
    assert "hunter2" not in str(caught.value)
