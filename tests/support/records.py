"""Records on either database, and biopsies to put in them."""

import uuid
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pathotyper.analysis import Biopsy
from pathotyper.core.store import FolderStore
from pathotyper.server.biopsies.intake import Submission, submit_biopsy
from pathotyper.server.biopsies.progress import complete_report, read_order
from pathotyper.server.biopsies.versions import Draft
from pathotyper.server.db import open_records
from pathotyper.server.db.schema import migrate
from pathotyper.server.db.version_files import StoredFile
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.studies.keys import authenticate, create_key
from pathotyper.server.tasks.leases import claim
from pathotyper.slides.incoming import examine_slide


class Outbox(list):
    """Takes the broker's place, and keeps each message as its queue and its task's id."""

    def __call__(self, queue, task_ids):
        self.extend((queue, task_id) for task_id in task_ids)


def tuned(records, **settings):
    return replace(records, settings=records.settings.model_copy(update=settings))


@pytest.fixture(params=["sqlite", "postgres"])
def records(request, tmp_path):
    """Migrated, with objects in a folder and with an `Outbox` as `publish`."""
    servers = {"database_url": None, "s3_url": None}
    if request.param != "sqlite":
        url = request.getfixturevalue(request.param).fresh_url()
        servers = {"database_url": url, "s3_url": "http://127.0.0.1"}
    settings = ServiceSettings(data=tmp_path / "data", **servers)
    opened = replace(open_records(settings, Outbox()), store=FolderStore(tmp_path / "objects"))
    migrate(opened)
    yield opened
    opened.database.close()


def new_caller(records, role="admin", study="trial", **holder):
    return authenticate(records, create_key(records, study, role, **holder))


def noise_slide(folder, seed=0):
    path = folder / f"noise-{seed}.png"
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (32, 32, 3), np.uint8)).save(path)
    return examine_slide(path, 0.5)


def submit(records, caller, slide, *, callback_url=None, idempotency=None, **fields):
    submission = Submission(Biopsy(**fields), [slide], None, callback_url, idempotency)
    return submit_biopsy(records, caller, submission)


def take(records, queue="tiling"):
    """Claim the first queued task that was published to a queue, or return None."""
    for message in [message for message in records.publish if message[0] == queue]:
        records.publish.remove(message)
        if lease := claim(records, message[1], uuid.uuid4().hex):
            return lease
    return None


def finish(records, pathotype="diffuse", summary=None):
    """End the next analysis with a report that has no files."""
    lease = take(records)
    order = read_order(records, lease.analysis_id)
    files = {"report.json": StoredFile("reports/x/report.json", 0, "0" * 64)}
    summary = {"pathotype": pathotype, "evaluable": True} | (summary or {})
    drafts = [Draft(each, files, summary) for each in (order.signed_copy, order.analysis) if each]
    complete_report(records, lease, order, drafts)
    return order
