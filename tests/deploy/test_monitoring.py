"""The alerts under promtool, and the dashboards on a real Prometheus during a run."""

import json
import math
import re
import shutil
import subprocess
from datetime import timedelta

import pytest
import urllib3
import yaml

from pathotyper.errors import PathotyperError
from pathotyper.server.biopsies.tallies import TalliedValue, tally
from pathotyper.server.db.columns import now
from tests.support.deployments import PROGRAM
from tests.support.manifests import MONITORING, ROOT, of_kind, run, tools
from tests.support.samples import drawn_slide, until
from tests.support.servers import HOST, Server

GROUPS = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"]
RULES = [rule for group in GROUPS for rule in group["rules"]]


class Prometheus(Server):
    """With the shipped settings, but quicker, and given its targets since no DNS knows them."""

    def __init__(self, ports):
        super().__init__(tools())
        self._targets = ports

    def get(self, path, **fields):
        try:
            url = f"http://{HOST}:{self.port}{path}"
            return urllib3.request("GET", url, fields=fields, retries=False, timeout=60)
        except urllib3.exceptions.HTTPError as error:
            raise PathotyperError("Prometheus does not answer.") from error

    def values(self, query):
        answer = self.get("/api/v1/query", query=query).json()
        assert answer["status"] == "success", (query, answer)
        numbers = (float(series["value"][1]) for series in answer["data"]["result"])
        return list(filter(math.isfinite, numbers))

    def _prepare(self):
        settings = yaml.safe_load((MONITORING / "prometheus.yml").read_text())
        settings["global"] = dict.fromkeys(settings["global"], "2s")
        (job,) = settings["scrape_configs"]
        job["static_configs"] = [
            {"targets": [f"{HOST}:{self._targets[name]}"], "labels": {"__meta_dns_name": name}}
            for name in job.pop("dns_sd_configs")[0]["names"]
        ]
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
        shutil.copy(MONITORING / "alerts.yml", self.folder)

    def _commands(self):
        files = "--config.file=prometheus.yml", "--storage.tsdb.path=data"
        return [["prometheus", *files, f"--web.listen-address={HOST}:{self.port}"]]

    def _probe(self):
        if self.get("/-/ready").status != 200:
            raise PathotyperError("Not ready.")


@pytest.fixture(scope="module")
def watched(site, tmp_path_factory):
    """Prometheus, and the report of the one biopsy that it saw. The study also has a past."""
    with site.records.database.writing() as connection:
        past = [TalliedValue("focus", "TIFF", value) for value in (0.1, 0.2, 0.3)]
        tally(connection, "trial", now().date() - timedelta(days=30), past)
    with Prometheus(site.ports) as prometheus:
        until(lambda: prometheus.values('sum(up{component!=""})') == [7], pause=0.5)
        biopsy_id = site.post(drawn_slide(tmp_path_factory.mktemp("slide") / "slide.tif"))
        report = site.result(biopsy_id)[0]
        until(lambda: prometheus.values("pathotyper:drift:sd"), pause=0.5)
        yield prometheus, biopsy_id, report


def test_alerts_pass_their_tests():
    run("promtool", "check", "config", MONITORING / "prometheus.yml")
    run("promtool", "test", "rules", MONITORING / "alerts.test.yml")


def test_each_alert_is_seen_silent_and_firing_and_has_its_paragraph():
    tests = yaml.safe_load((MONITORING / "alerts.test.yml").read_text())["tests"]
    seen = {(c["alertname"], "exp_alerts" in c) for test in tests for c in test["alert_rule_test"]}
    alerts = {rule["alert"] for rule in RULES if "alert" in rule}
    assert seen == {(alert, fires) for alert in alerts for fires in (False, True)}
    page = (ROOT / "docs/monitoring.md").read_text()
    assert set(re.findall(r"^\*\*(Pathotyper\w+)\*\*", page, re.MULTILINE)) == alerts


@pytest.mark.parametrize("name", ["operations", "science"])
def test_every_dashboard_query_returns_data(watched, name):
    text = (MONITORING / f"dashboards/{name}.json").read_text()
    panels = json.loads(text.replace("$study", "trial").replace("$__rate_interval", "5m"))["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    assert len(queries) >= 10
    for query in queries:
        until(lambda query=query: watched[0].values(query), seconds=30, pause=0.5)


def test_every_metric_of_an_alert_or_a_scaler_is_served(watched):
    names = {name for rule in RULES for name in re.findall(r"pathotyper[\w:]+", rule["expr"])}
    scalers = of_kind("production", "ScaledObject").values()
    names |= {each["spec"]["triggers"][0]["metadata"]["valueLocation"] for each in scalers}
    assert {name for name in names if not watched[0].values(name)} == set()


def test_science_figures_are_the_first_reports_and_outlast_a_restart(watched, site):
    prometheus, biopsy_id, report = watched
    focus = report["provenance"]["slides"][0]["appearance"]["focus"]
    assert prometheus.values("pathotyper:drift:sd") == [pytest.approx((focus - 0.2) / 0.1)]
    correction = {"visit": "2", "reason": "A second version"}
    assert site.request("PATCH", f"/v1/biopsies/{biopsy_id}", json=correction).status < 300
    assert site.ended(biopsy_id)["version"] == 2
    site.stop("reporting")
    site.start("reporting")
    served = site.probe("reporting", "/metrics").data.decode()
    assert re.findall(
        r"^pathotyper_(?:first_reports|not_evaluable){(.*)", served, re.MULTILINE
    ) == [
        'pathotype="not_evaluable",period="recent",study="trial"} 1.0',
        'cause="too_few_cells",period="recent",study="trial"} 1.0',
    ]
    assert b"trial" not in site.probe("api", "/metrics").data


def test_worker_that_requires_cuda_does_not_start_without_it(site):
    environment = site.environment | {"PATHOTYPER_REQUIRE_CUDA": "true", "CUDA_VISIBLE_DEVICES": ""}
    command = [PROGRAM, "worker", "nuclei"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: PATHOTYPER_REQUIRE_CUDA is set, but")
