import pytest

from pathotyper.analysis import Biopsy
from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.intake import Submission, submit_biopsy
from pathotyper.server.biopsies.uploads import (
    abort_upload,
    append_chunk,
    assemble_upload,
    begin_upload,
    get_upload,
)
from pathotyper.server.db import Conflict, NotFound
from pathotyper.server.db.biopsies import list_biopsies
from pathotyper.server.worker.chores import do_chore
from pathotyper.server.worker.sweeping import sweep
from tests.support.records import new_caller, take, tuned


def cut_off():
    yield b"lo"
    raise ConnectionError


def test_upload_resumes_after_a_chunk_that_was_cut_off(records, admin, tmp_path):
    upload = begin_upload(records, admin, 5).id
    append_chunk(records, admin, upload, 0, [b"he", b"l"])
    with pytest.raises(ConnectionError):
        append_chunk(records, admin, upload, 3, cut_off())
    with pytest.raises(Conflict, match="byte 3"):
        append_chunk(records, admin, upload, 0, [b"hel"])
    with pytest.raises(InputRejected, match="past"):
        append_chunk(records, admin, upload, 3, [b"lo!"])
    with pytest.raises(Conflict, match="3 of its 5"):
        assemble_upload(records, admin, upload, tmp_path / "file")
    with pytest.raises(NotFound):
        get_upload(records, new_caller(records, site="york"), upload)
    append_chunk(records, admin, upload, 3, [b"lo"])
    assemble_upload(records, admin, upload, tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == b"hello"


def test_upload_given_up_while_it_is_examined_makes_no_biopsy(records, admin, slide):
    abort_upload(records, admin, upload := begin_upload(records, admin, 5).id)
    with pytest.raises(NotFound):
        submit_biopsy(records, admin, Submission(Biopsy(), [slide], upload_ids=[upload]))
    assert not list_biopsies(records, admin, {}).items
    assert not records.store.within("biopsies").keys()


def test_abandoned_upload_expires_with_its_chunks(records, admin):
    kept, abandoned = (begin_upload(records, admin, 5).id for _ in range(2))
    append_chunk(records, admin, kept, 0, [b"he"])
    append_chunk(tuned(records, upload_hours=0), admin, abandoned, 0, [b"he"])
    sweep(records)
    do_chore(records, take(records, "chores"))()
    (chunk,) = records.store.within("uploads").keys()
    assert chunk.startswith(kept)
    with pytest.raises(NotFound):
        get_upload(records, admin, abandoned)
