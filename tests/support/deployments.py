"""The services as real processes on loopback: embedded, or seven of them on real servers.

Both are context managers, for tests and for benchmarks. Keyword arguments are settings.
"""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import urllib3

from pathotyper.cli.worker import SERVICES
from pathotyper.server.db import open_records
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.studies.keys import create_key
from tests.support.samples import MPP, result, until
from tests.support.servers import HOST, free_port

PROGRAM = Path(sys.executable).with_name("pathotyper")


class Deployment:
    def __init__(self, folder, port=None, **settings):
        self.folder, self.port = Path(folder), port or free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.settings = {"data": self.folder / "data", **settings}
        self.commands, self.ports, self.processes = {}, {}, {}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PATHOTYPER_")}
        self.environment = inherited | {
            f"PATHOTYPER_{name.upper()}": str(value) for name, value in self.settings.items()
        }
        self.records = open_records(ServiceSettings(**self.settings))
        """For looking behind the API. It publishes nothing."""

    def __enter__(self):
        try:
            self._prepare()
            self.start(*self.commands)
            self.key = self.new_key()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)
        self.records.database.close()

    def new_key(self, role="admin", study="trial", **holder):
        return create_key(self.records, study, role, **holder)

    def run(self, *arguments):
        """Run a command of the operator's, and return what it printed."""
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)], env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, *names):
        """Start processes, and wait until each says that it is ready."""
        for name in names:
            with (self.folder / f"{name}.log").open("ab") as log:
                self.processes[name] = subprocess.Popen(
                    [PROGRAM, *self.commands[name], "--port", str(self.ports[name])],
                    env=self.environment,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        self.wait_ready(*names)

    def is_ready(self, name):
        with suppress(urllib3.exceptions.HTTPError):
            return self.probe(name, "/readyz").status == 200
        return False

    def wait_ready(self, *names):
        for name in names or self.processes:
            process = self.processes[name]
            until(lambda p=process, n=name: p.poll() is not None or self.is_ready(n), pause=0.1)
            assert process.poll() is None, self.log(name)

    def stop(self, name):
        """Send SIGTERM, and return the exit status."""
        self.processes[name].terminate()
        self.processes[name].wait(120)
        return self.kill(name)

    def kill(self, name, children=True):
        """`kill -9` a process, and wait for its end."""
        process = self.processes.pop(name)
        with suppress(ProcessLookupError):
            (os.killpg if children else os.kill)(process.pid, signal.SIGKILL)
        return process.wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def probe(self, name, path):
        url = f"http://{HOST}:{self.ports[name]}{path}"
        return urllib3.request("GET", url, retries=False, timeout=60, headers=_CLOSE)

    def request(self, method, path, key=None, **options):
        headers = _CLOSE | {"Authorization": f"Bearer {key or self.key}"}
        url = self.url + path
        return urllib3.request(method, url, headers=headers, retries=False, timeout=120, **options)

    def post(self, path, key=None, mpp=MPP, **fields):
        """Post a slide, and return the biopsy's id."""
        fields |= {"slide": (path.name, path.read_bytes())} | ({"mpp": str(mpp)} if mpp else {})
        response = self.request("POST", "/v1/biopsies", key, fields=fields)
        assert response.status == 202, response.data
        return response.json()["id"]

    def ended(self, biopsy_id, key=None):
        """Wait for the analysis to end, and return the biopsy as the API gives it."""

        def final_state():
            state = self.request("GET", f"/v1/biopsies/{biopsy_id}", key).json()
            return state if state["status"] in ("succeeded", "failed", "cancelled") else None

        return until(final_state, seconds=300, pause=0.2)

    def result(self, biopsy_id, key=None):
        state = self.ended(biopsy_id, key)
        assert state["status"] == "succeeded", json.dumps(state)
        paths = (f"/v1/biopsies/{biopsy_id}/{name}" for name in ("report", "cells.parquet"))
        return result(*(self.request("GET", path, key).data for path in paths))

    def _prepare(self):
        """Embedded, there is nothing to do."""


_CLOSE = {"Connection": "close"}


class EmbeddedServer(Deployment):
    """Its one process is named `serve`."""

    def __init__(self, folder, workers=2, **settings):
        super().__init__(folder, **settings)
        self.commands["serve"], self.ports["serve"] = ["serve", f"--workers={workers}"], self.port


class Cluster(Deployment):
    """Its processes are named `api`, and for their services."""

    def __init__(self, folder, postgres, rabbitmq, s3, **settings):
        store = s3.fresh_store()
        super().__init__(
            folder,
            database_url=postgres.fresh_url(),
            broker_url=rabbitmq.fresh_url(),
            s3_url=store.url,
            s3_bucket=store.bucket,
            s3_access_key=store.access_key,
            s3_secret_key=store.secret_key,
            **settings,
        )
        self.commands = {"api": ["api"]} | {name: ["worker", name] for name in SERVICES}
        self.ports = {"api": self.port} | {name: free_port() for name in SERVICES}

    def _prepare(self):
        self.run("migrate")
