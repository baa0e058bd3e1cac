import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin

import pytest

from pathotyper.server.api.app import specification
from tests.support.calls import User
from tests.support.classroom import Model
from tests.support.manual import PAGES
from tests.support.samples import drawn_slide

ROOT = Path(__file__).parents[3]
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance,ignored_auth"
)


def test_committed_document_is_not_stale():
    committed = (ROOT / "openapi/openapi.json").read_text(encoding="utf-8")
    assert committed == specification(), "Run: pathotyper openapi > openapi/openapi.json"


def test_served_document_is_the_committed_one(local_user):
    served = local_user.get("/openapi.json")
    assert served == json.loads(specification())
    assert served["openapi"] == "3.1.0"


def test_every_route_that_the_manual_names_exists():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    named = set(re.findall(r"`(?:([A-Z]+) )?(/v1/[\w/{}.-]+)", manual))
    paths = json.loads(specification())["paths"]
    assert len(named) > 3
    for method, path in named:
        assert path in paths
        assert not method or method.lower() in paths[path]


def test_every_route_says_what_it_does():
    for path, item in json.loads(specification())["paths"].items():
        assert all(operation["summary"] for operation in item.values()), path


def test_browsable_docs_load_only_from_this_server(local_user):
    page = local_user.call("GET", "/docs")
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
    links = re.findall('(?:src|href)="(.*?)"', page.data.decode())
    assert links
    for link in links:
        assert link.startswith("docs/")
        assert local_user.call("GET", urljoin("/docs", link)).status == 200


@pytest.mark.long
def test_schemathesis_finds_no_500_and_nothing_outside_the_document(deployment, tmp_path):
    user = User(deployment, user="ada")
    biopsy = user.reported(drawn_slide(tmp_path / "a.tif").read_bytes()).rpartition("/")[2]
    upload = user.begin(10**6).rpartition("/")[2]
    model = Model.new(user).path.rpartition("/")[2]
    # Real ids take it past the 404s. The routes that remove them get made-up ones.
    (tmp_path / "schemathesis.toml").write_text(
        '[[operations]]\nexclude-method = "DELETE"\n'
        f'parameters = {{ id = "{biopsy}", upload_id = "{upload}", "path.version" = 1, '
        f'model_id = "{model}", biopsy = "{biopsy}", slide = 0, scene = 0 }}\n'
    )
    options = f"--checks {CHECKS} --phases coverage,fuzzing --max-examples 5 --seed 1 --workers 1"
    options += " --generation-database none --suppress-health-check all --no-color"
    command = [Path(sys.executable).with_name("schemathesis"), "run", *options.split()]
    command += ["--header", f"Authorization: Bearer {user.key}", f"{deployment.url}/openapi.json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
