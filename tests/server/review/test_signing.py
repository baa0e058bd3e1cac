import io
import json

import pypdf
import pytest

from pathotyper.server.biopsies import changes
from pathotyper.server.biopsies.deliveries import list_deliveries
from pathotyper.server.db import Conflict, Forbidden
from pathotyper.server.db.biopsies import get_biopsy
from pathotyper.server.review.signing import overrule_version, sign_version
from pathotyper.server.studies.studies import repin_study
from tests.support.calls import problem
from tests.support.records import finish, new_caller, noise_slide, records, submit, tuned

__all__ = ["records"]

REASON = "<script>Germinal centres</script> #panic()"


def test_overruling_shows_in_a_new_version_and_leaves_the_old_one(biopsy):
    before = biopsy.file("report", 1)
    first = json.loads(before)
    assert first["review"] is None
    problem(biopsy.post("versions/1/overrule", pathotype="pauci_immune", reason=" "), 422)
    unnamed = biopsy.user.colleague("reviewer")
    assert "names its user" in problem(biopsy.post("versions/1/sign", unnamed), 403)

    report = biopsy.changed("versions/1/overrule", pathotype="pauci_immune", reason=REASON)
    assert (report["pathotype"], report["model_pathotype"]) == ("pauci_immune", first["pathotype"])
    signature = report["review"]["signature"]
    assert (signature["signed_by"], signature["reason"]) == ("Reviewer A", REASON)
    assert report["plasma"] == first["plasma"]
    assert biopsy.user.get(biopsy.path)["pathotype"] == "pauci_immune"
    assert biopsy.file("report", 1) == before
    page = biopsy.file("report.html", 2).decode()
    assert "&lt;script&gt;Germinal" in page
    assert "Not reviewed" not in page
    pdf = pypdf.PdfReader(io.BytesIO(biopsy.file("report.pdf", 2))).pages[0].extract_text()
    assert all(text in pdf for text in ("Reviewer A", "#panic()", "Pauci-immune"))
    (entry,) = biopsy.audited("report.overruled")
    assert entry["details"]["overruled"] == first["pathotype"]

    submitter = biopsy.user.colleague("submitter", user="lims")
    correction = {"subject": "S02", "reason": "Typo"}
    assert "signed" in problem(submitter.call("PATCH", biopsy.path, json=correction), 403)
    assert biopsy.user.get(biopsy.path)["subject"] == "S01"
    corrector = biopsy.user.colleague("reviewer", user="Reviewer B")
    assert corrector.call("PATCH", biopsy.path, json=correction).status == 200
    biopsy.latest()
    current = biopsy.user.get(f"{biopsy.path}/report")
    assert (current["biopsy"]["subject"], current["pathotype"]) == ("S02", "pauci_immune")
    assert current["review"]["signature"] == signature | {"corrected_by": "Reviewer B"}


def test_indeterminate_lasts_until_a_result_is_signed(records, tmp_path):
    records = tuned(records, webhook_hosts=("127.0.0.1",))
    reviewer = new_caller(records, user="Reviewer A")
    slide = noise_slide(tmp_path)
    biopsy = submit(records, reviewer, slide, callback_url="http://127.0.0.1/hook").id
    finish(records, "indeterminate")
    repin_study(records, "trial", "Amendment", threshold_percent=2.0)
    with pytest.raises(Conflict, match="indeterminate"):
        sign_version(records, reviewer, biopsy, 1)

    overrule_version(records, reviewer, biopsy, 1, "lymphoid", "Seen")
    submitter = new_caller(records, "submitter")
    with pytest.raises(Forbidden):
        changes.cancel_biopsy(records, submitter, biopsy)
    with pytest.raises(Conflict, match="being signed"):
        changes.correct_biopsy(records, submitter, biopsy, {"visit": "2"}, "Typo")
    changes.cancel_biopsy(records, reviewer, biopsy)
    with pytest.raises(Forbidden):
        changes.retry_biopsy(records, new_caller(records, user="Reviewer B"), biopsy)
    changes.retry_biopsy(records, reviewer, biopsy)
    analysis = finish(records, "lymphoid").analysis
    assert (analysis.settings.threshold_percent, analysis.supersedes) == (None, 1)
    assert get_biopsy(records, reviewer, biopsy).version == 2
    events = {delivery.event for delivery in list_deliveries(records, reviewer, biopsy)}
    assert events == {"report.created", "report.overruled"}

    for version in (1, 2):
        with pytest.raises(Conflict, match="already signed"):
            sign_version(records, reviewer, biopsy, version)
    changes.reanalyse_biopsy(records, reviewer, biopsy)
    assert finish(records).analysis.review.signature is None


def test_comment_is_kept_with_the_signature_and_a_stale_version_is_refused(biopsy):
    biopsy.decide(confirmed=[1])
    for route in ("versions/1/sign", "reanalyse"):
        assert "latest version is 2" in problem(biopsy.post(route, latest_version=1), 409)
    assert "no such field" in problem(biopsy.post("versions/2/sign", remark="Lost"), 422)
    report = biopsy.changed("versions/2/sign", comment=REASON)
    assert report["review"]["signature"]["comment"] == REASON
    assert b"&lt;script&gt;Germinal" in biopsy.file("report.html", 3)
    assert (
        "#panic()"
        in pypdf.PdfReader(io.BytesIO(biopsy.file("report.pdf", 3))).pages[0].extract_text()
    )
    assert biopsy.audited("report.signed")[0]["details"]["comment"] == REASON
