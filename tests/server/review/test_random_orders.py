"""Random orders of every act, against a plain account of what each accepted one should do."""

import hashlib
import json
import os
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import pytest
from sqlalchemy import select

from pathotyper.errors import InputRejected
from pathotyper.server.biopsies.changes import (
    cancel_biopsy,
    correct_biopsy,
    reanalyse_biopsy,
    retry_biopsy,
)
from pathotyper.server.biopsies.results import list_results
from pathotyper.server.biopsies.versions import list_versions
from pathotyper.server.db import Conflict, Forbidden
from pathotyper.server.db.audit import verify_trail
from pathotyper.server.db.tables import deliveries
from pathotyper.server.review.count_state import count_state
from pathotyper.server.review.counting import finish_count
from pathotyper.server.review.signing import overrule_version
from tests.support.desk import decisions, numbers

ACTS = ("decide", "answer", "finish", "sign", "overrule", "correct", "reanalyse", "cancel", "retry")
TIMES = 3
"""The test goes on until each act has been accepted this often."""
MOST_STEPS = 2000
RULINGS = ("lymphoid", "diffuse", "pauci_immune", "not_evaluable")


class Account:
    """It follows the audit trail for the order of acts, and for nothing that they did.

    Each act's method sends the request, and returns what to enter here if it was accepted.
    """

    def __init__(self, desk):
        self.desk, self.entries = desk, len(desk.trail())
        self.fields = desk.state.fields.model_dump()
        self.latest, self.decided = 1, 1
        self.decisions, self.results, self.signature, self.is_listed = {}, {}, None, True
        self.pending = self.withdrawn = None
        """What happens once the analysis under way, or the one that ended badly, has succeeded."""
        self.taken = Counter()

    def begin(self, seen, effect):
        assert self.pending is None
        assert seen in (None, self.latest)
        self.pending, self.withdrawn = effect, None

    def deciding(self, seen, fragments=None, results=None):
        def effect():
            merged = self.decisions | (fragments or {})
            self.decisions = {number: d for number, d in merged.items() if d != "undecided"}
            self.results |= results or {}
            self.is_listed, self.decided = True, None

        return lambda: self.begin(seen, effect)

    def signing(self, caller, version, seen, ruling):
        read = self.desk.report(version)

        def effect():
            assert read["biopsy"] == self.fields
            self.signature = caller.user, ruling or read["pathotype"], numbers(read)
            self.is_listed = False

        return lambda: self.begin(seen or version, effect)

    def views(self, rng):
        """Return a version and a `latest_version`, as someone would whose page may be old."""
        version = max(1, self.latest - rng.choice([0, 0, 0, 1, 2]))
        return version, rng.choice([None, self.latest, version])

    def decide(self, caller, rng):
        version, seen = self.views(rng)
        fragments = {
            rng.choice([1, 2]): rng.choice(["confirmed", "excluded", "undecided", "undecided"])
        }
        self.desk.decide(caller, version, fragments, latest_version=seen)
        return self.deciding(seen or version, fragments)

    def answer(self, caller, rng):
        self.desk.answer(caller, rng.choice([1, 5, 5]), rng.choice(["plasma", "other"]))
        return lambda: None

    def finish(self, caller, rng):
        count = self.desk.act(count_state, caller)
        self.desk.act(finish_count, caller, count.number or 0, count.answers_sha256 or "none")
        return self.deciding(None, results={count.number: count.share.model_dump(mode="json")})

    def sign(self, caller, rng):
        version, seen = self.views(rng)
        self.desk.sign(caller, version, latest_version=seen)
        settled = "diffuse" if self.desk.report(version)["pathotype"] == "indeterminate" else None
        return self.signing(caller, version, seen, settled)

    def overrule(self, caller, rng):
        (version, seen), ruling = self.views(rng), rng.choice(RULINGS)
        self.desk.act(overrule_version, caller, version, ruling, "Seen", latest_version=seen)
        return self.signing(caller, version, seen, ruling)

    def correct(self, caller, rng):
        change = {rng.choice(["subject", "visit", "batch"]): rng.choice("123")}
        self.desk.act(correct_biopsy, caller, change, "Typo")

        def enter():
            assert not (self.signature and caller.role == "submitter")
            self.fields |= change
            self.pending, self.withdrawn = self.pending or (lambda: None), None

        return enter

    def reanalyse(self, caller, rng):
        _, seen = self.views(rng)
        self.desk.act(reanalyse_biopsy, caller, latest_version=seen)
        return self.deciding(seen)

    def cancel(self, caller, rng):
        self.desk.act(cancel_biopsy, caller)

        def enter():
            assert caller.role == "reviewer"
            self.pending, self.withdrawn = None, self.pending

        return enter

    def retry(self, caller, rng):
        self.desk.act(retry_biopsy, caller)
        return lambda: self.begin(None, self.withdrawn)

    def enter(self, accepted):
        """Enter the accepted acts, given by actor, and the worker's, in the trail's order."""
        trail = self.desk.trail()
        for entry in trail[self.entries :]:
            if entry.action == "report.created":
                self.latest += 1
                if self.pending:  # A correction may give two versions.
                    self.pending()
                self.pending = None
            elif entry.action == "analysis.failed":
                self.pending, self.withdrawn = None, self.pending
            elif entry.actor in accepted:
                name, enter = accepted.pop(entry.actor)
                enter()
                self.taken[name] += 1
            else:
                assert entry.action in ("count.begun", "count.answered")
        assert {name for name, _ in accepted.values()} <= {
            "cancel",
            "correct",
            "answer",
        }  # Repeats.
        self.entries = len(trail)

    def check(self):
        desk = self.desk
        state, versions = desk.state, desk.act(list_versions, desk.a)
        current, latest = desk.report(), desk.report(self.latest)
        assert (state.latest_version, state.under_way) == (self.latest, bool(self.pending))
        assert state.fields.model_dump() == self.fields
        if state.status in ("succeeded", "cancelled"):
            assert current["biopsy"] == latest["biopsy"] == self.fields

        if self.signature:
            signer = current["review"]["signature"]["signed_by"]
            assert (signer, current["pathotype"], numbers(current)) == self.signature
        else:
            assert current is latest
        last = desk.report(max(v.version for v in versions if not v.signed_by))
        self.decided = self.decided or last["version"]
        assert numbers(last) == numbers(desk.report(self.decided))
        assert decisions(last) == self.decisions
        counts = last["review"]["counts"] if last["review"] else []
        assert {c["number"]: c["result"] for c in counts if c["result"]} == self.results

        (row,) = list_results(desk.records, desk.a)
        shown = {
            name: current[name]
            for name in ("version", "pathotype", "evaluable", "synovium_confirmed")
        }
        shown["plasma_percent"] = current["plasma"]["percent"]
        assert (shown | self.fields).items() <= row.items()
        assert shown.items() <= dict(state).items()
        assert state.signed == bool(row["signed_by"]) == bool(self.signature)
        assert not (current["evaluable"] and current["pathotype"] == "not_evaluable")
        assert (desk.needs("unsigned"), desk.needs("failed")) == (
            self.is_listed,
            state.status == "failed",
        )
        self.check_announcements(versions)

    def check_announcements(self, versions):
        desk = self.desk
        assert (
            hashlib.sha256(desk.files().read("report.json")).hexdigest()
            == versions[desk.state.version - 1].report_sha256
        )
        audited = [json.loads(e.details) for e in desk.trail() if e.action == "report.created"]
        facts = ("version", "report_sha256", "pathotype")
        assert [[each[name] for name in facts] for each in audited] == [
            [getattr(v, name) for name in facts] for v in versions
        ]
        assert [each["version"] for each in audited if each["current"]][-1] == desk.state.version
        with desk.records.database.reading() as connection:
            owed = [json.loads(body) for body in connection.scalars(select(deliveries.c.body))]

        def sent(*events):
            return sorted(
                (m["data"] for m in owed if m["type"] in events), key=lambda d: d["version"]
            )

        announced = [each | {"id": desk.id, "biopsy": ANY} for each in audited]
        assert sent("report.created") == announced
        signed = [each for each, v in zip(announced, versions, strict=True) if v.signed_by]
        assert sent("report.signed", "report.overruled") == signed


@pytest.mark.parametrize(
    ("records", "people_at_once"), [("sqlite", 1), ("postgres", 2)], indirect=["records"]
)
@pytest.mark.parametrize("seed", range(int(os.environ.get("PATHOTYPER_TEST_SEEDS", "1"))))
def test_every_view_agrees_and_nothing_is_lost_in_any_order_of_acts(desk, people_at_once, seed):
    account, rng = Account(desk), random.Random(seed)
    together = threading.Barrier(people_at_once)

    def attempt(caller, name, own_seed):
        together.wait()
        try:
            return {caller.actor: (name, getattr(account, name)(caller, random.Random(own_seed)))}
        except (Conflict, Forbidden, InputRejected):
            return {}

    with ThreadPoolExecutor(people_at_once + 1) as threads:
        for _ in range(MOST_STEPS):
            if min(account.taken[name] for name in ACTS) >= TIMES:
                break
            reviewers = rng.sample([desk.a, desk.b], people_at_once)
            people = reviewers if rng.random() < 0.85 else [desk.submitter, *reviewers[1:]]
            weights = {name: 1 if account.taken[name] < TIMES else 0.2 for name in ACTS}
            weights |= {"cancel": 1.5} if account.pending else {}
            weights |= {"retry": 1.5} if account.withdrawn else {}
            names = rng.choices(ACTS, list(weights.values()), k=people_at_once)
            acts = threads.map(attempt, people, names, [rng.random() for _ in people])
            worker = rng.choices([desk.work, desk.break_down, lambda: None], [4, 1, 5])[0]
            if people_at_once > 1 and worker == desk.work and rng.random() < 0.5:
                worker()  # While the reviewers act.
            account.enter({actor: act for each in acts for actor, act in each.items()})
            account.check()
            worker()
            account.enter({})
            account.check()
    verify_trail(desk.records)
    assert min(account.taken[name] for name in ACTS) >= TIMES, account.taken
