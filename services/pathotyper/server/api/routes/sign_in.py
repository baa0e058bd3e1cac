"""A browser's way to the provider and back. It ends at the workbench, even if it fails."""

import base64
import logging
import re
from typing import Any

from flask import Blueprint, redirect, request
from pydantic import Field
from werkzeug import Response
from werkzeug.exceptions import NotFound

from pathotyper.core.schema import Record
from pathotyper.server.api import cookie
from pathotyper.server.api.context import app_state
from pathotyper.server.api.provider import RETURN_PATH, Challenge, Provider, SignInRefused
from pathotyper.server.studies.keys import digest
from pathotyper.server.studies.sign_ins import sign_in_person

_ATTEMPT_SECONDS = 15 * 60
_PAGE = re.compile(r"/[!-~]{0,1500}")
"""What may follow the # of the workbench's address. It can name no other site."""

pages = Blueprint("sign_in", __name__)

_log = logging.getLogger(__name__)


class Attempt(Record):
    """A sign-in under way. The browser keeps it, so a visitor costs the database nothing."""

    challenge: Challenge
    page: str = Field(pattern=f"^{_PAGE.pattern}$")
    study: str | None
    replaced_sha256: str | None = Field(pattern="^[0-9a-f]{64}$")
    """Of the present token, whose cookie is not sent on the way back from another site."""


@pages.get("/workbench/sign-in")
def begin() -> Response:
    """Send the browser to the provider.

    At a shared computer its session may be the last user's, so it is told to ask who is there,
    unless someone who is signed in only turns to another study.
    """
    page = page if _PAGE.fullmatch(page := request.args.get("page", "")) else "/"
    study, caller, token = request.args.get("study"), cookie.signed_in_caller(), cookie.token()
    try:
        url, challenge = _provider().begin(prove=caller is None or study in (None, caller.study))
    except SignInRefused as refusal:
        return _refused(refusal, page)
    replaced = None if token is None else digest(token)
    attempt = Attempt(challenge=challenge, page=page, study=study, replaced_sha256=replaced)
    packed = base64.urlsafe_b64encode(attempt.model_dump_json().encode()).decode()
    response = redirect(url)
    response.set_cookie(**_attempt_cookie(challenge.state), value=packed, max_age=_ATTEMPT_SECONDS)
    return response


@pages.get(RETURN_PATH)
def finish() -> Response:
    """Take the provider's answer, and sign the person in."""
    provider, attempt = _provider(), _attempt()
    if attempt is None:
        return _refused(SignInRefused("lapsed"), "/")
    try:
        if not (code := request.args.get("code")):
            raise SignInRefused("declined", f"{request.args.get('error', ''):.60}")
        identity = provider.finish(code, attempt.challenge)
        token = sign_in_person(
            app_state().records, identity, attempt.study, attempt.replaced_sha256
        )
        if token is None:
            raise SignInRefused("no_role", f"The account is {identity.account}.")
    except SignInRefused as refusal:
        response = _refused(refusal, attempt.page)
    else:
        response = redirect(f"/#{attempt.page}")
        cookie.set_token(response, token)
    response.delete_cookie(**_attempt_cookie(attempt.challenge.state))
    return response


def _provider() -> Provider:
    if (provider := app_state().provider) is None:
        raise NotFound("This server has no sign-in provider. Sign in with a key.")
    return provider


def _attempt() -> Attempt | None:
    """Return the attempt that this browser began with the answer's state."""
    packed = request.cookies.get(_attempt_cookie(request.args.get("state", ""))["key"], "")
    try:
        return Attempt.model_validate_json(base64.urlsafe_b64decode(packed))
    except ValueError:
        return None


def _attempt_cookie(state: str) -> dict[str, Any]:
    """Each attempt has its own, so that two tabs can sign in at once."""
    own = {"key": f"pathotyper_attempt_{digest(state)[:32]}", "path": RETURN_PATH}
    return cookie.attributes() | own | {"samesite": "Lax"}


def _refused(refusal: SignInRefused, page: str) -> Response:
    _log.warning("%s", refusal)
    return redirect(f"/?refused={refusal.cause}#{page}")
