"""The deployment's files, as the real tools read them."""

import functools
import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
MONITORING = ROOT / "deploy/monitoring"
OVERLAYS = sorted(path.name for path in (ROOT / "k8s/overlays").iterdir())
COMPOSE, COMPOSE_GPU = "docker-compose.yml", "docker-compose.gpu.yml"


def tools():
    """The folder that `.ci/tools` filled."""
    if not (folder := os.environ.get("PATHOTYPER_TEST_TOOLS")):
        pytest.skip("PATHOTYPER_TEST_TOOLS is not set")
    return Path(folder).resolve()


def attempt(program, *arguments, **options):
    command = [tools() / "bin" / program, *map(str, arguments)]
    options = {"cwd": ROOT, "env": {"PATH": os.defpath}} | options
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def run(program, *arguments, **options):
    done = attempt(program, *arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@functools.cache
def compose(*files):
    """The services, with new secrets."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([ROOT / "deploy/make-secrets", f"{folder}/env"], check=True)
        options = f"--env-file={folder}/env", "--profile=*", *(f"--file={file}" for file in files)
        return json.loads(run("docker-compose", *options, "config", "--format=json"))["services"]


@functools.cache
def overlay(name):
    return list(yaml.safe_load_all(run("kustomize", "build", f"k8s/overlays/{name}")))


def of_kind(name, *kinds):
    """An overlay's objects of these kinds, by name."""
    return {each["metadata"]["name"]: each for each in overlay(name) if each["kind"] in kinds}


def image_variables():
    """What the Dockerfile sets for every service."""
    text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")
    (line,) = re.findall(r"^ENV (.*PATHOTYPER_DATA.*)", text, re.MULTILINE)
    return dict(pair.split("=") for pair in shlex.split(line))
