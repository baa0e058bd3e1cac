"""Compose and Kubernetes, held to the code's own commands and settings."""

import re
import stat
import subprocess
import tomllib
from importlib.metadata import version
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
import yaml

from pathotyper.cli import main
from pathotyper.cli.worker import SERVICES
from pathotyper.server.settings import load_settings
from pathotyper.server.worker.loop import service_lanes
from tests.support.manifests import (
    COMPOSE,
    COMPOSE_GPU,
    MONITORING,
    OVERLAYS,
    ROOT,
    attempt,
    compose,
    image_variables,
    of_kind,
)

SEVEN = {"api", *SERVICES}
# What docs/operations.md has the operator put in the Secret.
SERVERS = {
    "PATHOTYPER_DATABASE_URL": "postgresql://db/name",
    "PATHOTYPER_BROKER_URL": "amqps://broker",
    "PATHOTYPER_S3_URL": "https://store",
}


class Container(NamedTuple):
    image: str
    arguments: list
    variables: dict
    writable: set
    probes: set
    """Of ports and paths."""
    grace_seconds: int


def from_compose(*files):
    for name, service in compose(*files).items():
        if service.get("image", "").startswith("pathotyper"):
            assert service["read_only"]
            test = " ".join(service.get("healthcheck", {}).get("test", ()))
            container = Container(
                service["image"],
                service["command"],
                service["environment"],
                {*service["tmpfs"], *(volume["target"] for volume in service["volumes"])},
                {(int(port), path) for port, path in re.findall(r":(\d+)(/\w+)", test)},
                int(service.get("stop_grace_period", "10s").removesuffix("s")),
            )
            yield name, container


def from_overlay(overlay):
    for name, workload in of_kind(overlay, "Deployment", "Job").items():
        pod = workload["spec"]["template"]["spec"]
        (spec,) = pod["containers"]
        variables = {}
        for source in spec["envFrom"]:
            if reference := source.get("configMapRef"):
                variables |= of_kind(overlay, "ConfigMap")[reference["name"]].get("data", {})
            else:
                variables |= SERVERS
        for each in spec.get("env", ()):
            assert set(re.findall(r"\$\((\w+)\)", each.get("value", ""))) <= variables.keys()
            variables[each["name"]] = each.get("value", "secret")
        ports = {port["name"]: port["containerPort"] for port in spec.get("ports", ())}
        gets = [probe["httpGet"] for key, probe in spec.items() if key.endswith("Probe")]
        pause = spec.get("lifecycle", {}).get("preStop", {}).get("sleep", {}).get("seconds", 0)
        container = Container(
            spec["image"],
            spec["args"],
            variables,
            {mount["mountPath"] for mount in spec["volumeMounts"]},
            {(ports[get["port"]], get["path"]) for get in gets},
            pod.get("terminationGracePeriodSeconds", 30) - pause,
        )
        yield name, container


@pytest.mark.parametrize("target", ["compose", "compose-gpu", *OVERLAYS])
def test_each_container_is_given_what_its_command_reads(target, monkeypatch):
    files = {"compose": [COMPOSE], "compose-gpu": [COMPOSE, COMPOSE_GPU]}
    containers = dict(from_compose(*files[target]) if target in files else from_overlay(target))
    assert containers.keys() == SEVEN | {"migrate"}
    for name, container in containers.items():
        verb, *rest = container.arguments
        variables = image_variables() | container.variables
        with monkeypatch.context() as patch:
            for variable, value in variables.items():
                if variable.startswith("PATHOTYPER_"):
                    patch.setenv(variable, value)
            settings, options = load_settings(), main.commands[verb].make_context(verb, rest).params
        known = {f"PATHOTYPER_{field.upper()}" for field in type(settings).model_fields}
        known |= {option.envvar for c in ("api", "worker") for option in main.commands[c].params}
        assert {v for v in variables if v.startswith("PATHOTYPER_")} <= known
        assert settings.require_servers()
        assert options.get("service", verb) == name
        assert container.writable == {str(settings.data), "/tmp"}
        on_gpu = target.endswith("gpu") and name in ("segmentation", "nuclei")
        assert settings.require_cuda == on_gpu
        if name == "api":
            assert settings.device == ("cuda" if target.endswith("gpu") else "auto")
        assert container.image == f"pathotyper:{version('pathotyper')}{'-gpu' * on_gpu}"
        if name in SEVEN:
            assert options["host"] == "0.0.0.0"
            paths = ["/readyz"] if target in files else ["/readyz", "/healthz"]
            assert container.probes == {(options["port"], path) for path in paths}
            assert container.grace_seconds >= settings.stop_seconds + 15


def test_compose_publishes_only_the_api_and_grafana_on_loopback():
    published = {
        name: [(port["host_ip"], port["target"]) for port in service["ports"]]
        for name, service in compose(COMPOSE).items()
        if "ports" in service
    }
    api_port = int(image_variables()["PATHOTYPER_PORT"])
    assert published == {"api": [("127.0.0.1", api_port)], "grafana": [("127.0.0.1", 3000)]}


def test_compose_has_no_default_password_and_secrets_are_never_replaced(tmp_path):
    refused = attempt("docker-compose", "--env-file=/dev/null", "config")
    assert refused.returncode
    assert "deploy/make-secrets" in refused.stderr
    command = [ROOT / "deploy/make-secrets", tmp_path / "env"]
    subprocess.run(command, check=True)
    first = (tmp_path / "env").read_text()
    assert len(set(re.findall(r"=([0-9a-f]{48})\n", first))) == 4
    assert stat.S_IMODE((tmp_path / "env").stat().st_mode) == 0o600
    assert subprocess.run(command, capture_output=True).returncode
    assert (tmp_path / "env").read_text() == first


def test_trial_has_the_servers_of_compose():
    services, sets = compose(COMPOSE), of_kind("trial", "StatefulSet")
    assert len(sets) == 5
    for name, workload in sets.items():
        (container,) = workload["spec"]["template"]["spec"]["containers"]
        assert container["image"] == services[name]["image"]
        assert container.get("args") == services[name]["command"]
        variables = {each["name"] for each in container.get("env", ())}
        assert variables == set(services[name].get("environment", ()))
    for variable, url in dict(from_overlay("trial"))["api"].variables.items():
        if variable.endswith("_URL"):
            server = urlsplit(url)
            (port,) = of_kind("trial", "Service")[server.hostname]["spec"]["ports"]
            assert port["port"] == server.port


def test_prometheus_looks_for_each_service_where_it_listens():
    (job,) = yaml.safe_load((MONITORING / "prometheus.yml").read_text())["scrape_configs"]
    (lookup,) = job["dns_sd_configs"]
    assert set(lookup["names"]) == SEVEN <= of_kind("trial", "Service").keys()
    ports = {image_variables()[name] for name in ("PATHOTYPER_PORT", "PATHOTYPER_METRICS_PORT")}
    assert ports == {str(lookup["port"])}


@pytest.mark.parametrize("overlay", ["production", "gpu"])
def test_each_worker_scales_on_its_own_queues_and_only_gpus_go_to_zero(overlay):
    scaled, deployments = of_kind(overlay, "ScaledObject"), of_kind(overlay, "Deployment")
    assert scaled.keys() == set(SERVICES)
    for name, each in scaled.items():
        spec, worker = each["spec"], deployments[name]["spec"]
        assert spec["scaleTargetRef"]["name"] == name
        assert [trigger["metadata"]["valueLocation"] for trigger in spec["triggers"]] == [
            f'pathotyper_ready_tasks{{service="{lane.name}"}}' for lane in service_lanes(name, 1)
        ]
        assert "replicas" not in worker  # or each apply would undo the scaling
        limits = worker["template"]["spec"]["containers"][0]["resources"]["limits"]
        assert (spec["minReplicaCount"] == 0) == ("nvidia.com/gpu" in limits)


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_each_pod_fits_a_default_node_of_eks_and_asks_for_room_for_its_cache(overlay):
    containers, deployments = dict(from_overlay(overlay)), of_kind(overlay, "Deployment")
    for name in ("api", "tiling", "classification"):
        (spec,) = deployments[name]["spec"]["template"]["spec"]["containers"]
        asked_gib = int(spec["resources"]["requests"]["ephemeral-storage"].removesuffix("Gi"))
        # Of its 20 GiB, the system and the image take about half.
        assert float(containers[name].variables["PATHOTYPER_CACHE_GIB"]) <= asked_gib <= 10


def test_production_lets_pods_ask_eks_for_their_role_and_no_one_else_on_port_80():
    rules = of_kind("production", "NetworkPolicy")["servers"]["spec"]["egress"]
    (rule,) = (rule for rule in rules if {"port": 80} in rule["ports"])
    assert {to["ipBlock"]["cidr"] for to in rule["to"]} == {"169.254.170.23/32", "fd00:ec2::23/128"}


def test_pod_monitor_selects_every_service_on_its_port():
    spec = of_kind("production", "PodMonitor")["pathotyper"]["spec"]
    for name in SEVEN:
        pod = of_kind("production", "Deployment")[name]["spec"]["template"]
        assert spec["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
        (port,) = pod["spec"]["containers"][0]["ports"]
        assert [each["port"] for each in spec["podMetricsEndpoints"]] == [port["name"]]


def test_gpu_runtime_stands_in_for_the_locked_cpu_runtime():
    (locked,) = re.findall(r"(?m)^onnxruntime==(\S+)", (ROOT / "requirements.lock").read_text())
    project = tomllib.loads((ROOT / "deploy/gpu/pyproject.toml").read_text())["project"]
    assert (project["name"], project["version"]) == ("onnxruntime", f"{locked}+gpu")
    assert project["dependencies"] == [f"onnxruntime-gpu[cuda,cudnn]=={locked}"]
