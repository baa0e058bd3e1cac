"""The workbench's files, and signing in to it."""

from dataclasses import asdict
from importlib.resources import files

from flask import Blueprint, Response, jsonify, send_from_directory

from pathotyper.errors import InputRejected
from pathotyper.server.api import cookie
from pathotyper.server.api.context import app_state, records_and_caller
from pathotyper.server.api.middleware import bearer_key
from pathotyper.server.api.routes.specification import guarded, problems
from pathotyper.server.studies import sign_ins
from pathotyper.server.studies.people import studies_of

_STATIC = str(files("pathotyper.server.workbench") / "static")
_VIEWER_STYLE = "'sha256-9xTiqzfwFaL2SGb1rmr8gysEwVVjIvqWAgmZgqFqpEE='"
"""The one inline rule that OpenSeadragon adds."""
_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {_VIEWER_STYLE}; connect-src 'self'; "
    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

api = guarded("Workbench", "A browser exchanges a key for a cookie, which does all that it does.")
pages = Blueprint("pages", __name__, static_folder=_STATIC, static_url_path="/workbench")


@api.post("/sign-in", responses={204: None} | problems(403))
def sign_in() -> Response:
    """Exchange the key for a cookie

    It lasts 12 hours, or until the key is revoked. With it, every request but a GET needs an
    X-Requested-With header. A server with a sign-in provider refuses this.
    """
    if not bearer_key():  # or a stolen cookie could renew itself for ever
        raise InputRejected("Only a key can sign in.")
    response = Response(status=204)
    cookie.set_token(response, sign_ins.sign_in(*records_and_caller()))
    return response


@api.delete("/sign-in", responses={204: None})
def sign_out() -> Response:
    """End the cookie's sign-in"""
    if token := cookie.token():
        sign_ins.sign_out(records_and_caller()[0], token)
    response = Response(status=204)
    cookie.clear_token(response)
    return response


@pages.get("/")
def home() -> Response:
    response = send_from_directory(_STATIC, "index.html", conditional=False)
    response.headers["Content-Security-Policy"] = _POLICY
    return response


@pages.get("/workbench/holder")
def holder() -> Response:
    """Return who is signed in, or null. A first visit is no error, so this is not under /v1."""
    if (caller := cookie.signed_in_caller()) is None:
        return jsonify(None)
    studies = studies_of(app_state().records, caller.account) if caller.account else [caller.study]
    return jsonify(asdict(caller) | {"studies": studies})


@pages.get("/workbench/provider")
def provider() -> Response:
    """Return whether people sign in through a provider."""
    return jsonify(app_state().provider is not None)
