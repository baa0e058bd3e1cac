"""The application in this process, signing people in through a real provider."""

import secrets
import socket
import time
from urllib.parse import urlencode

import pytest
import requests
from authlib.integrations.flask_client import FlaskOAuth2App
from authlib.oauth2.rfc6749 import OAuth2Token
from sqlalchemy import update

from pathotyper.errors import InputRejected
from pathotyper.server.api import create_app
from pathotyper.server.db import open_records
from pathotyper.server.db.audit import read_trail
from pathotyper.server.db.columns import now
from pathotyper.server.db.schema import migrate
from pathotyper.server.db.tables import sign_ins
from pathotyper.server.settings import ServiceSettings, load_settings
from pathotyper.server.studies.keys import create_key
from pathotyper.server.studies.people import add_person, remove_person
from pathotyper.server.tasks.broker import Broker
from tests.support.provider import BEHIND_A_PROXY as OURS
from tests.support.provider import ProviderUser, query_of
from tests.support.records import Outbox, finish, new_caller, noise_slide, submit, tuned
from tests.support.servers import HOST

OWN_PAGE = {"X-Requested-With": "workbench"}


class Browser:
    def __init__(self, app, user=None):
        self.client, self.user = app.test_client(), user

    def call(self, method, path, **options):
        options = {"base_url": OURS, "headers": OWN_PAGE, "buffered": True} | options
        return self.client.open(path.removeprefix(OURS), method=method, **options)

    def begin(self, **query):
        return self.call("GET", "/workbench/sign-in", query_string=query).location

    def come_back(self, url):
        return self.call("GET", self.user.visit(url))

    def sign_in(self, **query):
        return self.come_back(self.begin(**query))

    @property
    def holder(self):
        return self.call("GET", "/workbench/holder").json

    def refusal(self, response):
        assert self.holder is None
        return query_of(response.location)["refused"]


@pytest.fixture(scope="module")
def records(provider, tmp_path_factory):
    settings = ServiceSettings(data=tmp_path_factory.mktemp("data"), **provider.settings(OURS))
    migrate(records := open_records(settings, Outbox()))
    yield records
    records.database.close()


@pytest.fixture(scope="module")
def app(records):
    return create_app(records, Broker("memory://provider"))


@pytest.fixture
def account(records):
    add_person(
        records, account := f"{secrets.token_hex(4)}@example.org", "trial", "reviewer", account[:8]
    )
    return account


@pytest.fixture
def browser(app, account):
    return Browser(app, ProviderUser(account.upper()))


def issued_token(provider, user, url, issuer, client):
    """What an issuer really gives a client that asks with the nonce of our own request."""
    asked = query_of(url) | {"client_id": client, "code_challenge": CHALLENGE}
    code = query_of(user.visit(f"{provider.url}/{issuer}/auth?{urlencode(asked)}"))["code"]
    form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
    form["redirect_uri"] = asked["redirect_uri"]
    answer = requests.post(f"{provider.url}/{issuer}/token", form, auth=(client, provider.password))
    return OAuth2Token(answer.json())


VERIFIER = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
"""The pair of RFC 7636, appendix B."""


def test_person_signs_in_and_comes_back_to_her_page(browser, records, account):
    url = browser.begin(page="/biopsies/7?version=2")
    assert query_of(url).items() >= {"prompt": "login", "code_challenge_method": "S256"}.items()
    response = browser.come_back(url)
    assert response.location == "/#/biopsies/7?version=2"
    cookie = browser.client.get_cookie("pathotyper_sign_in", HOST)
    assert (cookie.secure, cookie.http_only, cookie.same_site) == (True, True, "Strict")
    assert (
        browser.holder.items() >= {"study": "trial", "role": "reviewer", "may_sign": True}.items()
    )
    assert browser.call("GET", "/v1/biopsies").status_code == 200
    *_, entry = read_trail(records)
    assert (entry.action, entry.actor.lower()) == ("person.signed_in", account)
    remove_person(records, account)
    assert browser.call("GET", "/v1/biopsies").status_code == 401
    assert browser.refusal(browser.sign_in()) == "no_role"


@pytest.mark.parametrize("page", ["https://elsewhere.invalid", "/a\r\nb", "/" + "a" * 3000])
def test_way_back_leads_only_to_the_workbench(browser, page):
    assert browser.sign_in(page=page).location == "/#/"


def test_role_goes_by_study_and_turning_ends_the_last_sign_in(browser, app, records, account):
    add_person(records, account, "x-ray", "viewer", account[:8], "leeds")
    new_caller(records, study="not-hers")
    browser.sign_in(study="not-hers")
    assert (browser.holder["study"], browser.holder["studies"]) == ("trial", ["trial", "x-ray"])
    copy = Browser(app)
    first = browser.client.get_cookie("pathotyper_sign_in", HOST)
    copy.client.set_cookie(first.key, first.value, domain=HOST)
    assert copy.holder == browser.holder
    browser.sign_in(study="x-ray")
    assert browser.user.logins == 1
    assert browser.holder.items() >= {"study": "x-ray", "role": "viewer", "site": "leeds"}.items()
    assert copy.holder is None


@pytest.mark.parametrize(
    ("token", "issuer", "client", "logged"),
    [
        ("sound", "ours", "pathotyper", None),
        ("expired", "ours", "pathotyper", "expired"),
        ("for another client", "ours", "other", "'aud'"),
        ("of another issuer", "tenant", "pathotyper", "'iss'"),
        ("signed with another key", "impostor", "pathotyper", "bad_signature"),
        ("replayed", "ours", "pathotyper", "'nonce'"),
    ],
)
def test_only_a_sound_token_signs_in(
    browser, provider, monkeypatch, caplog, token, issuer, client, logged
):
    url = browser.begin()
    asked = browser.begin() if token == "replayed" else url
    way_back = browser.user.visit(url)
    given = issued_token(provider, browser.user, asked, issuer, client)
    with monkeypatch.context() as patch:
        patch.setattr(FlaskOAuth2App, "fetch_access_token", lambda *_, **__: given)
        if token == "expired":
            later = time.time() + given["expires_in"] + 61
            patch.setattr(time, "time", lambda: later)
        response = browser.call("GET", way_back)
    if logged is None:
        assert browser.holder["study"] == "trial"
    else:
        assert browser.refusal(response) == "invalid"
        assert logged in caplog.text


def test_answer_works_once_and_only_in_the_browser_that_asked(browser, app):
    other = Browser(app)
    begun = browser.call("GET", "/workbench/sign-in")
    way_back = browser.user.visit(begun.location)
    assert other.refusal(other.call("GET", way_back)) == "lapsed"
    assert browser.call("GET", way_back).location == "/#/"
    assert query_of(browser.call("GET", way_back).location) == {"refused": "lapsed"}
    name, _, value = begun.headers["Set-Cookie"].partition(";")[0].partition("=")
    other.client.set_cookie(name, value, domain=HOST)
    assert other.refusal(other.call("GET", way_back)) == "invalid"


def test_code_of_another_browsers_attempt_is_refused(browser, app):
    other = Browser(app)
    answer = query_of(browser.user.visit(browser.begin()))
    answer["state"] = query_of(other.begin())["state"]
    response = other.call("GET", "/workbench/sign-in/return", query_string=answer)
    assert other.refusal(response) == "invalid"


def test_address_must_be_verified_and_stays_with_its_first_holder(browser, app, account):
    unverified = Browser(app, ProviderUser(account, verified=False))
    assert unverified.refusal(unverified.sign_in()) == "unverified"
    browser.sign_in()
    successor = Browser(app, ProviderUser(account))
    assert successor.refusal(successor.sign_in()) == "no_role"


def test_declined_or_unreachable_provider_is_told_apart(browser, records):
    answer = {"state": query_of(browser.begin())["state"], "error": "access_denied"}
    response = browser.call("GET", "/workbench/sign-in/return", query_string=answer)
    assert browser.refusal(response) == "declined"
    with socket.socket() as dead:
        dead.bind((HOST, 0))
        broken = tuned(records, oidc_issuer=f"http://{HOST}:{dead.getsockname()[1]}")
        visitor = Browser(create_app(broken, Broker("memory://provider")))
        assert visitor.begin(page="/cohort") == "/?refused=unreachable#/cohort"


def test_signing_takes_a_fresh_sign_in_and_no_key_will_do(browser, records, account, tmp_path):
    biopsy = submit(records, new_caller(records), noise_slide(tmp_path))
    finish(records)
    path = f"/v1/biopsies/{biopsy.id}/versions/1"
    key = {"Authorization": f"Bearer {create_key(records, 'trial', 'admin', 'A system')}"}
    assert browser.call("GET", "/v1/biopsies", headers=key).status_code == 200
    for refused in ("/v1/sign-in", f"{path}/sign"):
        assert browser.call("POST", refused, headers=key).json["code"] == "forbidden"
    browser.sign_in()
    with records.database.writing() as connection:
        connection.execute(update(sign_ins).values(authenticated_at=now(-301)))
    overruling = {"pathotype": "lymphoid", "reason": "Seen"}
    for act, body in (("sign", {}), ("overrule", overruling)):
        assert browser.call("POST", f"{path}/{act}", json=body).json["code"] == "stale_sign_in"
    browser.sign_in(study="trial")
    assert browser.call("POST", f"{path}/sign").status_code == 202
    *_, entry = read_trail(records)
    assert (entry.action, entry.actor) == ("report.signed", f"{account[:8]} ({account})")


def test_providers_old_session_is_not_a_fresh_sign_in(browser):
    """A browser can take the demand for a login out of the address."""
    browser.user.seconds_ago = 400
    browser.come_back(browser.begin().replace("max_age", "x"))
    browser.come_back(browser.begin().replace("max_age=300", "max_age=9999").replace("prompt", "x"))
    assert (browser.user.logins, browser.holder["may_sign"]) == (1, False)
    browser.user.seconds_ago = 0
    browser.sign_in()
    assert (browser.user.logins, browser.holder["may_sign"]) == (2, True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"PUBLIC_URL": ""}, "set all of"),
        ({"OIDC_ISSUER": ""}, "set all of"),
        ({"OIDC_ISSUER": "http://id.invalid"}, "OIDC_ISSUER: give an https"),
        ({"PUBLIC_URL": "pathotyper.invalid"}, "PUBLIC_URL: give an https"),
        ({"PUBLIC_URL": "https://lab.invalid/pathotyper"}, "no path"),
    ],
)
def test_unsafe_or_partial_settings_are_refused(monkeypatch, changes, message):
    given = {"OIDC_ISSUER": "https://id.invalid", "PUBLIC_URL": "https://lab.invalid/"}
    for name, value in (given | {"OIDC_CLIENT_ID": "a", "OIDC_CLIENT_SECRET": "b"}).items():
        monkeypatch.setenv(f"PATHOTYPER_{name}", value)
    assert load_settings().public_url == "https://lab.invalid"
    for name, value in changes.items():
        monkeypatch.setenv(f"PATHOTYPER_{name}", value)
    with pytest.raises(InputRejected, match=message):
        load_settings()
