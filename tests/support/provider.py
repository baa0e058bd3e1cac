"""A real OpenID Connect server on loopback: oidc-provider, which `.ci/tools` installs."""

import json
import os
import secrets
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urljoin, urlsplit

import pytest
import requests

from pathotyper.errors import PathotyperError
from tests.support.servers import HOST, Server, free_port

_SCRIPT = Path(__file__).parents[2] / "tools/provider/serve.mjs"
BEHIND_A_PROXY = f"https://{HOST}"


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


class Provider(Server):
    """It goes by `localhost`, so that to a browser it is another site than the workbench."""

    def __init__(self, programs):
        super().__init__(programs)
        self.url, self.workbench_port = f"http://localhost:{self.port}", free_port()

    def settings(self, public_url):
        own = {"oidc_client_id": "pathotyper", "oidc_client_secret": self.password}
        return own | {"oidc_issuer": f"{self.url}/ours", "public_url": public_url}

    def _prepare(self):
        shutil.copy(_SCRIPT, self.folder)
        (self.folder / "node_modules").symlink_to(self.programs / "node_modules")

    def _commands(self):
        homes = BEHIND_A_PROXY, f"http://{HOST}:{self.workbench_port}"
        options = {"port": self.port, "secret": self.password, "clients": ["pathotyper", "other"]}
        options["returns"] = [f"{home}/workbench/sign-in/return" for home in homes]
        return [[shutil.which("node"), _SCRIPT.name, json.dumps(options)]]

    def _probe(self):
        try:
            requests.get(f"{self.url}/ours/jwks", timeout=5).raise_for_status()
        except requests.RequestException as error:
            raise PathotyperError(str(error)) from error


class ProviderUser:
    """Someone with an account at the provider, and her browser's cookies there."""

    def __init__(self, email, verified=True):
        self.login = f"{secrets.token_hex(4)} {email}{'' if verified else ' unverified'}"
        self.session, self.logins, self.seconds_ago = requests.Session(), 0, 0

    def visit(self, url):
        """Log in if the provider asks for that, and return where it sends the browser."""
        while urlsplit(url).hostname == "localhost":
            asks = "/login/" in url
            self.logins += asks
            form = {"login": self.login, "seconds_ago": self.seconds_ago} if asks else None
            method, close = "POST" if asks else "GET", {"Connection": "close"}
            answer = self.session.request(method, url, None, form, close, allow_redirects=False)
            assert answer.is_redirect, answer.text
            url = urljoin(url, answer.headers["Location"])
        return url


@pytest.fixture(scope="session")
def provider():
    if not (tools := os.environ.get("PATHOTYPER_TEST_TOOLS")):
        pytest.skip("PATHOTYPER_TEST_TOOLS is not set")
    with Provider(Path(tools) / "provider") as server:
        yield server
