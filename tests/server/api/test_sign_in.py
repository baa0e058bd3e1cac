from http.cookies import SimpleCookie

import pytest

from pathotyper.server.studies.keys import revoke_key
from tests.support.calls import problem

OWN_PAGE = {"X-Requested-With": "workbench"}


def sign_in(user, headers=None):
    response = user.call("POST", "/v1/sign-in", headers)
    assert response.status == 204
    (cookie,) = SimpleCookie(response.headers["Set-Cookie"]).values()
    return cookie


def with_cookie(user, cookie, method, path, headers=None, **options):
    sent = {"Authorization": None, "Cookie": f"{cookie.key}={cookie.value}"} | (headers or {})
    return user.call(method, path, sent, **options)


def test_cookie_is_no_key_and_is_kept_from_scripts_and_other_sites(user):
    cookie = sign_in(user)
    assert (cookie["httponly"], cookie["samesite"], cookie["secure"]) == (True, "Strict", "")
    assert not any(part in cookie.value for part in user.key.split("_")[1:])
    problem(user.call("GET", "/v1/study", {"Authorization": f"Bearer {cookie.value}"}), 401)
    assert sign_in(user, {"Origin": "https://pathotyper.example"})["secure"]


def test_cookie_has_the_sight_and_role_of_its_key(local_user):
    junior = local_user.colleague("submitter", site="leeds")
    cookie = sign_in(junior)
    holder = with_cookie(junior, cookie, "GET", "/workbench/holder").json()
    assert (holder["study"], holder["role"], holder["site"]) == (junior.study, "submitter", "leeds")
    problem(with_cookie(junior, cookie, "GET", "/v1/audit"), 403)


def test_write_that_another_site_could_make_is_refused(local_user):
    cookie, upload = sign_in(local_user), {"json": {"size_bytes": 1}}
    problem(with_cookie(local_user, cookie, "POST", "/v1/uploads", **upload), 403)
    assert with_cookie(local_user, cookie, "POST", "/v1/uploads", OWN_PAGE, **upload).status == 201
    asking = {"Origin": "http://127.0.0.1:1", "Access-Control-Request-Method": "POST"}
    preflight = local_user.call("OPTIONS", "/v1/uploads", asking | {"Authorization": None})
    assert not any(name.lower().startswith("access-control") for name in preflight.headers)


def test_cookie_cannot_renew_itself(local_user):
    problem(with_cookie(local_user, sign_in(local_user), "POST", "/v1/sign-in", OWN_PAGE), 422)


@pytest.mark.parametrize("end", ["sign out", "revoke"])
def test_copy_of_a_cookie_is_worthless_once_its_sign_in_has_ended(user, end):
    cookie, elsewhere = sign_in(user), sign_in(user)
    if end == "revoke":
        revoke_key(user.deployment.records, user.key)
    else:
        assert with_cookie(user, cookie, "DELETE", "/v1/sign-in", OWN_PAGE).status == 204
    problem(with_cookie(user, cookie, "GET", "/v1/study"), 401)
    assert with_cookie(user, elsewhere, "GET", "/v1/study").status == (
        401 if end == "revoke" else 200
    )
