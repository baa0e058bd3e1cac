"""Runs the CPU image as docker-compose.yml says, with Podman, and has it analyse a slide.

    PATHOTYPER_TEST_SERVERS=DIR PATHOTYPER_TEST_TOOLS=DIR python -m tests.support.containers SLIDE

Build the image first. The containers share the host's network, so two things differ from Compose:
each listens on a loopback address of its own, and the servers are local programs on free ports.
SeaweedFS gets the arguments and variables of its container.
"""

import json
import subprocess
import sys
from contextlib import ExitStack
from os import environ, getpid
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow.parquet as pq
import urllib3

from tests.support.deployments import PROGRAM
from tests.support.manifests import COMPOSE, compose
from tests.support.samples import analyzed, until
from tests.support.servers import HOST, Postgres, RabbitMq, S3Server

VOLUME = f"pathotyper-work-{getpid()}"


class ComposeS3(S3Server):
    def _commands(self):
        service = compose(COMPOSE)["s3"]
        self.environment |= service["environment"]
        self.secret_key = service["environment"]["AWS_SECRET_ACCESS_KEY"]
        local = self._ports | {"dir": "data", "s3.ip.bind": HOST}
        kept = [word for word in service["command"] if word[1:].partition("=")[0] not in local]
        return [["weed", *kept, *(f"-{name}={value}" for name, value in local.items())]]


def podman(*arguments, check=True):
    done = subprocess.run(["podman", *arguments], capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip() if done.returncode == 0 else None


def container(name, variables, *options, command=None):
    service = compose(COMPOSE)[name]
    return podman(
        *("run", "--network=host", "--pull=never", "--read-only-tmpfs=false", *options),
        *(f"--{flag.replace('_', '-')}={service[flag]}" for flag in ("read_only", "init")),
        *(f"--cap-drop={each}" for each in service["cap_drop"]),
        *(f"--security-opt={each.replace(':', '=')}" for each in service["security_opt"]),
        *(f"--tmpfs={each}" for each in service["tmpfs"]),
        *(f"--volume={VOLUME}:{each['target']}" for each in service["volumes"]),
        *(f"--env={k}={v}" for k, v in (service["environment"] | variables).items()),
        service["image"],
        *(command or service["command"]),
    )


def main(slide, stack):
    kinds, programs = (Postgres, RabbitMq, ComposeS3), environ["PATHOTYPER_TEST_SERVERS"]
    postgres, rabbitmq, s3 = (stack.enter_context(kind(programs)) for kind in kinds)
    health = urlsplit(compose(COMPOSE)["s3"]["healthcheck"]["test"][-1]).path
    assert urllib3.request("GET", s3.url + health).status == 200
    assert urllib3.request("GET", f"{s3.url}/probe/probe").status == 403  # without a key
    servers = {
        "PATHOTYPER_DATABASE_URL": postgres.fresh_url(),
        "PATHOTYPER_BROKER_URL": rabbitmq.fresh_url(),
        "PATHOTYPER_S3_URL": s3.url,
    }
    stack.callback(podman, "volume", "rm", VOLUME)
    print(container("migrate", servers, "--rm"))
    daemons = [name for name, s in compose(COMPOSE).items() if "migrate" in s.get("depends_on", ())]
    hosts = {name: f"127.0.1.{number}" for number, name in enumerate(daemons, start=1)}
    running = {}
    for name, host in hosts.items():
        listening = dict.fromkeys(("PATHOTYPER_HOST", "PATHOTYPER_METRICS_HOST"), host)
        running[name] = container(name, servers | listening, "--detach")
        stack.callback(podman, "rm", "--force", running[name])
    for name, host in hosts.items():
        check = [word.replace(HOST, host) for word in compose(COMPOSE)[name]["healthcheck"]["test"]]
        until(lambda a=(running[name], *check[1:]): podman("exec", *a, check=False) == "", pause=1)
    print("Healthy:", *hosts)

    make_key = ["keys", "create", "--study=trial", "--role=admin"]
    key = container("api", servers, "--rm", command=make_key)
    out = s3.folder / "results"
    subprocess.run(
        [PROGRAM, "submit", slide, f"--url=http://{hosts['api']}:8000", f"--out={out}"],
        env={"PATHOTYPER_KEY": key},
        check=True,
    )
    report = json.loads((out / slide.stem / "report.json").read_text())
    cells = pq.read_table(out / slide.stem / "cells.parquet").to_pydict()
    assert cells == analyzed(slide, mpp=None)[1]
    print(f"{report['cells']['total']} cells, the same as from `analyze`.")
    print(podman("exec", running["api"], "pathotyper", "doctor"))
    for name, each in running.items():
        podman("stop", "--time=45", each)
        assert podman("inspect", "--format={{.State.ExitCode}}", each) == "0", name
    print("All stopped cleanly.")


if __name__ == "__main__":
    with ExitStack() as cleanup:
        main(Path(sys.argv[1]), cleanup)
