import pytest
from sqlalchemy import select

from pathotyper.analysis import Biopsy
from pathotyper.analysis.steps import CONTRACTS
from pathotyper.errors import InputRejected
from pathotyper.models.assays import Step
from pathotyper.models.bundles import open_bundle, selection, write_bundle
from pathotyper.server.biopsies.analyses import last_basis
from pathotyper.server.biopsies.changes import cancel_biopsy, reanalyse_biopsy
from pathotyper.server.biopsies.intake import Submission, submit_biopsy
from pathotyper.server.db import Conflict, NotFound
from pathotyper.server.db.audit import read_trail
from pathotyper.server.db.tables import keys
from pathotyper.server.studies.keys import authenticate, create_key, list_keys, revoke_key
from pathotyper.server.studies.studies import (
    get_study,
    renew_webhook_secret,
    repin_study,
    webhook_secret,
)
from tests.support.records import submit


def test_key_is_kept_only_as_a_hash_and_works_until_revoked(records):
    key = create_key(records, "trial", "reviewer", "ada", "leeds")
    caller = authenticate(records, key)
    assert (caller.study, caller.role, caller.user) == ("trial", "reviewer", "ada")
    assert authenticate(records, key[:-1]) is None
    with records.database.reading() as connection:
        kept = repr(connection.execute(select(keys)).all()) + repr(list(read_trail(records)))
    assert key.split("_")[2] not in kept
    revoke_key(records, caller.key_id)
    assert authenticate(records, key) is None
    assert list_keys(records)[0].revoked_at is not None
    with pytest.raises(NotFound):
        revoke_key(records, "0123")


def test_blank_site_does_not_give_a_key_to_the_whole_study(records):
    with pytest.raises(InputRejected, match="site"):
        create_key(records, "trial", "submitter", site=" ")


def test_repin_changes_only_what_is_given_whatever_the_release_ships(
    records, admin, tmp_path, monkeypatch
):
    before, cells = get_study(records, "trial").pin, open_bundle(selection.STARTERS / "cells")
    manifest = cells.manifest.model_copy(update={"version": "refitted"})
    write_bundle(tmp_path / "cells", manifest, cells.model_path.read_bytes())
    monkeypatch.setattr(selection, "STARTERS", tmp_path / "gone")
    repin_study(records, "trial", "Amendment 1", threshold_percent=2.0, min_cells=5)
    after = repin_study(records, "trial", "Amendment 2", models=[tmp_path / "cells"])
    assert (after.settings.threshold_percent, after.assay.gates.min_cells) == (2.0, 5)
    refitted = {"cells": open_bundle(tmp_path / "cells").sha256}
    assert after.bundle_hashes == before.bundle_hashes | refitted != before.bundle_hashes
    assert "Amendment 2" in list(read_trail(records))[-1].details


def test_release_with_another_step_is_refused_until_the_study_is_repinned(
    records, admin, slide, monkeypatch
):
    monkeypatch.setitem(CONTRACTS, Step.DETECT, CONTRACTS[Step.DETECT]._replace(version=999))
    with pytest.raises(Conflict, match="steps: detect"):
        submit(records, admin, slide)
    repin_study(records, "trial", "Validated")
    assert submit(records, admin, slide).status == "queued"


def test_renewing_a_webhook_secret_leaves_other_studies_and_is_audited(records):
    for study in ("one", "two"):
        create_key(records, study, "admin")
    one, two = webhook_secret(records, "one"), webhook_secret(records, "two")
    renew_webhook_secret(records, "one")
    assert webhook_secret(records, "one") not in (one, two)
    assert webhook_secret(records, "two") == two
    last = list(read_trail(records))[-1]
    assert (last.study, last.action, last.details) == ("one", "study.secret_renewed", "{}")


def test_each_biopsy_keeps_the_assay_that_it_named(records, admin, slide, tmp_path):
    (tmp_path / "mine.toml").write_text('name = "mine"\nstain = "H&E"\n[models]\ntissue = "tissue"')
    with pytest.raises(InputRejected, match="no such assay"):
        submit_biopsy(records, admin, Submission(Biopsy(), [slide], str(tmp_path / "mine.toml")))
    repin_study(records, "trial", "Areas too", assay=str(tmp_path / "mine.toml"), also=True)
    named = submit_biopsy(records, admin, Submission(Biopsy(), [slide], "mine"))
    assert (named.assay, submit(records, admin, slide).assay) == ("mine", "synovium")

    repin_study(records, "trial", "Stricter", assay="mine", also=True, min_fragments=2)
    cancel_biopsy(records, admin, named.id)
    reanalyse_biopsy(records, admin, named.id)
    with records.database.reading() as connection:
        assay = last_basis(connection, named.id).pin.assay
    assert (assay.name, assay.gates.min_fragments) == ("mine", 2)
    assert get_study(records, "trial").pin.assay.gates.min_fragments == 1
