"""A biopsy of two fragments, and a real worker that runs only when the test says so."""

import json
import uuid

from sqlalchemy import select

from pathotyper.server.biopsies.versions import open_version
from pathotyper.server.db.audit import read_trail
from pathotyper.server.db.biopsies import get_biopsy, list_biopsies
from pathotyper.server.db.tables import tasks
from pathotyper.server.review import counting, signing
from pathotyper.server.review.count_state import count_state
from pathotyper.server.review.tissue import decide_tissue
from pathotyper.server.studies.studies import repin_study
from pathotyper.server.tasks.leases import claim
from pathotyper.server.worker.attempts import Attempts
from pathotyper.server.worker.failing import fail
from pathotyper.server.worker.resources import TaskResources
from pathotyper.slides.incoming import examine_slide
from tests.support.records import new_caller, submit, tuned
from tests.support.reviewed import two_fragments

NUMBERS = ("plasma", "aggregates", "cells", "tissue_area_mm2", "fragments", "quality", "provenance")


def numbers(report):
    return {name: report[name] for name in NUMBERS}


def decisions(report):
    excluded = report["review"]["excluded_fragments"] if report["review"] else []
    confirmed = {each["number"]: "confirmed" for each in report["fragments"] if each["confirmed"]}
    return confirmed | {each["number"]: "excluded" for each in excluded}


class Desk:
    def __init__(self, records, pool, folder):
        self.records = records = tuned(records, webhook_hosts={"127.0.0.1"})
        self.a, self.b = (new_caller(records, "reviewer", user=name) for name in "AB")
        self.submitter = new_caller(records, "submitter", user="lims")
        self._attempts, self._reports = Attempts(records, TaskResources(records), pool), {}
        repin_study(records, "trial", "Small slides", min_cells=10)
        (path := folder / "slide.png").write_bytes(two_fragments())
        options = {"subject": "S21", "callback_url": "http://127.0.0.1/never-called"}
        self.id = submit(records, self.submitter, examine_slide(path, 0.5), **options).id
        assert self.work().status == "succeeded"

    def _messages(self, *passed_over):
        while self.records.publish:
            queue, task_id = self.records.publish.pop(0)
            with self.records.database.reading() as connection:
                kind = connection.scalar(select(tasks.c.kind).filter_by(id=task_id))
            if kind not in ("webhook", *passed_over):
                yield queue, task_id

    def work(self):
        """Run every task but webhooks, which stay owed."""
        for queue, task_id in self._messages():
            self._attempts.handle([queue], task_id)
        return self.state

    def break_down(self):
        for _, task_id in self._messages("tidy"):
            if lease := claim(self.records, task_id, uuid.uuid4().hex):
                return fail(self.records, lease, "The worker broke down.")
        return None

    def act(self, action, caller, *arguments, **options):
        return action(self.records, caller, self.id, *arguments, **options)

    @property
    def state(self):
        return self.act(get_biopsy, self.a)

    def files(self, version=None):
        return self.act(open_version, self.a, version)[1]

    def report(self, version=None):
        version = version or self.state.version
        if version not in self._reports:
            self._reports[version] = json.loads(self.files(version).read("report.json"))
        return self._reports[version]

    def latest(self):
        state = self.work()
        assert state.status == "succeeded", state.error
        return self.report(state.latest_version)

    def needs(self, need):
        return bool(list_biopsies(self.records, self.a, {}, needs=need).items)

    def trail(self):
        return list(read_trail(self.records, biopsy_id=self.id))

    def sign(self, caller, version, **options):
        if self.report(version)["pathotype"] == "indeterminate":
            return self.act(signing.overrule_version, caller, version, "diffuse", "Seen", **options)
        return self.act(signing.sign_version, caller, version, **options)

    def decide(self, caller, version, fragments, regions=None, **options):
        on_the_slide = {(0, number): decision for number, decision in fragments.items()}
        return self.act(decide_tissue, caller, version, on_the_slide, regions or {}, **options)

    def answer(self, caller, screens, answer="plasma"):
        """Return the count as the caller sees it afterwards."""
        self.act(counting.begin_count, caller)
        for _ in range(screens):
            if screen := (count := self.act(count_state, caller)).screen:
                answers = [answer, *["other"] * (len(screen.cells) - 1)]
                self.act(counting.answer_screen, caller, count.number, screen.start, answers)
        return self.act(count_state, caller)
