"""The cookie that stands for a key or a person in a browser."""

from typing import Any

from flask import request
from werkzeug import Response

from pathotyper.server.api.context import app_state
from pathotyper.server.db import Caller, Forbidden
from pathotyper.server.studies.sign_ins import SIGN_IN_SECONDS, signed_in

COOKIE = "pathotyper_sign_in"
_PROOF = "X-Requested-With"
_SHOWN_HOLDER = "X-Signed-In-As"


def token() -> str | None:
    return request.cookies.get(COOKIE)


def signed_in_caller() -> Caller | None:
    """Return the caller whose key the request's cookie stands for, if it is still good."""
    given = token()
    return None if given is None else signed_in(app_state().records, given)


def refuse_cross_site_write() -> None:
    """Refuse a change that is signed in by the cookie but lacks the workbench's header.

    A browser lets no other origin add a header, as this server grants nothing through CORS.
    SameSite alone would trust every other port and subdomain of the site.
    """
    if request.method not in ("GET", "HEAD") and _PROOF not in request.headers:
        raise Forbidden(f"With the cookie, a change needs the header {_PROOF}.")


def refuse_other_holder(caller: Caller) -> None:
    """Refuse a request from a tab that shows one holder, when the cookie now stands for another."""
    if request.headers.get(_SHOWN_HOLDER, caller.key_id) != caller.key_id:
        raise Forbidden(
            f"Nothing was done: another tab has since signed in as {caller.name}. Reload this page."
        )


def set_token(response: Response, new_token: str) -> None:
    response.set_cookie(COOKIE, new_token, max_age=SIGN_IN_SECONDS, **attributes())


def clear_token(response: Response) -> None:
    response.delete_cookie(COOKIE, **attributes())


def attributes() -> dict[str, Any]:
    # TLS ends at a proxy, so the request itself does not tell whether the page came by it.
    addresses = request.origin or "", app_state().records.settings.public_url
    secure = any(address.startswith("https:") for address in addresses)
    return {"httponly": True, "samesite": "Strict", "secure": secure}
