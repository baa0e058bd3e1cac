"""Each biopsy ends in exactly one report, equal to an undisturbed run's."""

import os
import signal
import threading
from contextlib import contextmanager

import kombu
import pytest
from sqlalchemy import select

from pathotyper.cli.worker import SERVICES
from pathotyper.server.db.audit import read_trail, verify_trail
from pathotyper.server.db.tables import tasks
from pathotyper.server.tasks.broker import Broker
from pathotyper.server.tasks.broker.rabbit import service_queue
from tests.support.samples import small_block_key, undisturbed, until


class Trial:
    """A study of a deployment in which a drawn slide makes 50 tasks."""

    def __init__(self, deployment, slide):
        self.deployment, self.slide = deployment, slide
        self.key = small_block_key(deployment)

    def post(self):
        return self.deployment.post(self.slide, self.key)

    def tasks(self, biopsy_id, **values):
        query = select(tasks).filter_by(biopsy_id=biopsy_id, **values).where(tasks.c.kind != "plan")
        with self.deployment.records.database.reading() as connection:
            return connection.execute(query).all()

    @contextmanager
    def caught_in(self, service):
        """Post a biopsy, and hold it in a task of the service by pausing the task's process."""
        worker = self.deployment.processes[service]
        os.killpg(worker.pid, signal.SIGSTOP)
        worker.send_signal(signal.SIGCONT)
        try:
            biopsy_id = self.post()
            until(lambda: self.tasks(biopsy_id, queue=service, state="running"))
            yield biopsy_id
        finally:
            if worker.poll() is None:
                os.killpg(worker.pid, signal.SIGCONT)

    def check(self, biopsy_id):
        records = self.deployment.records
        assert self.deployment.result(biopsy_id, self.key) == undisturbed()
        actions = [entry.action for entry in read_trail(records, biopsy_id=biopsy_id)]
        assert actions == ["biopsy.submitted", "report.created"]
        verify_trail(records)
        stored = records.store.within(f"biopsies/{biopsy_id}")
        until(lambda: not stored.within("scratch").keys(), pause=0.2)


@pytest.fixture(scope="module")
def trial(cluster, slide):
    """Its first biopsy gives each worker a task process."""
    trial = Trial(cluster, slide)
    trial.check(trial.post())
    return trial


@pytest.mark.parametrize("service", SERVICES)
def test_worker_is_killed_in_the_middle_of_a_task(cluster, trial, service):
    with trial.caught_in(service) as biopsy_id:
        cluster.kill(service)
    cluster.start(service)
    trial.check(biopsy_id)


def test_api_is_killed(cluster, trial):
    biopsy_id = trial.post()
    cluster.kill("api")
    cluster.start("api")
    trial.check(biopsy_id)


def test_worker_that_is_told_to_stop_finishes_its_task(cluster, trial):
    with trial.caught_in("nuclei") as biopsy_id:
        (task,) = trial.tasks(biopsy_id, queue="nuclei", state="running")
        cluster.processes["nuclei"].terminate()
        until(lambda: cluster.probe("nuclei", "/readyz").status == 503)
    assert cluster.stop("nuclei") == 0
    assert trial.tasks(biopsy_id, id=task.id)[0].state == "done"
    cluster.start("nuclei")
    trial.check(biopsy_id)


@pytest.mark.parametrize(
    ("name", "word"), [("postgres", "database"), ("rabbitmq", "broker"), ("s3", "store")]
)
def test_server_is_restarted(request, cluster, trial, name, word):
    server = request.getfixturevalue(name)
    try:
        with trial.caught_in("nuclei") as biopsy_id:
            server.stop()
        ready, alive = (cluster.probe("nuclei", path) for path in ("/readyz", "/healthz"))
        assert (ready.status, alive.status) == (503, 200)
        assert word in ready.data.decode()
    finally:
        server.start()
    cluster.wait_ready()
    trial.check(biopsy_id)


def test_queue_is_purged(cluster, trial):
    with (
        trial.caught_in("nuclei") as biopsy_id,
        kombu.Connection(cluster.settings["broker_url"]) as connection,
    ):
        until(service_queue("nuclei")(connection.default_channel).purge)
    trial.check(biopsy_id)


def test_every_message_is_delivered_twice(cluster, trial):
    broker, copied, ended = Broker(cluster.settings["broker_url"]), set(), threading.Event()

    def copy_messages():
        while not ended.wait(0.02):
            for task in trial.tasks(biopsy_id):
                if task.published_at and task.id not in copied:
                    broker.publish(task.queue, [task.id])
                    copied.add(task.id)

    biopsy_id, copier = trial.post(), threading.Thread(target=copy_messages)
    copier.start()
    try:
        trial.check(biopsy_id)
    finally:
        ended.set()
        copier.join()
        broker.close()
    assert len(copied) >= 50


def test_embedded_server_resumes_after_a_kill(embedded, slide):
    trial = Trial(embedded, slide)
    biopsy_id = trial.post()
    until(lambda: trial.tasks(biopsy_id, kind="detect", state="running"), pause=0.002)
    embedded.kill("serve", children=False)
    assert trial.tasks(biopsy_id, state="done")
    until(lambda: not embedded.is_ready("serve"))
    embedded.start("serve")
    trial.check(biopsy_id)
