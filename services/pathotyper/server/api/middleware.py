"""What every request passes: key and limits on the way in, log and metrics on the way out."""

import logging
import re
import time
from contextlib import ExitStack

from flask import Response, g, request
from prometheus_client import Counter, Histogram
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from pathotyper.errors import InputRejected
from pathotyper.server.api import cookie
from pathotyper.server.api.context import app_state
from pathotyper.server.db import Caller
from pathotyper.server.db.locks import require_unlocked
from pathotyper.server.studies.keys import authenticate

_WRITES = ("POST", "PUT", "PATCH", "DELETE")
_METHODS = ("GET", "HEAD", *_WRITES)
_LABELS = ("method", "route")
_REQUESTS = Counter("pathotyper_http_requests", "Answered requests.", [*_LABELS, "status"])
_SECONDS = Histogram(
    "pathotyper_http_request_seconds",
    "From a request's headers to its answer's.",
    _LABELS,
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 3, 10, 60, 600),
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_BLIND = {
    *("reads.get_reading_queue", "reads.get_read", "reads.record_read"),
    *("overlays.get_scene", "overlays.get_overview", "pixels.get_tile"),
    *("workbench.sign_in", "workbench.sign_out"),
}
"""All that a reader may ask for. None of it tells a result, a subject or a visit."""
_ANYONE = "anyone"
"""All requests for pages that need no key have one share between them."""
_WHILE_LOCKED = {"workbench.sign_in", "workbench.sign_out"}

_log = logging.getLogger(__name__)


def authenticate_request() -> None:
    """Identify the caller of a request that needs a key, and apply its rate limit and role.

    It goes by path, not by route, so that a new route under /v1 cannot be left open, and by
    method, so that a viewer can change nothing through one.
    """
    g.started, g.held = time.perf_counter(), ExitStack()
    requests = app_state().requests
    if not _is_guarded():
        if request.blueprint != "operations":  # the probes have the spare threads
            g.held.enter_context(requests.slot(key_id=_ANYONE))
        return
    with requests.slot():
        g.caller = caller = _caller()
    g.held.enter_context(requests.slot(caller.study, caller.key_id))
    app_state().rate.count(caller.key_id)
    if request.endpoint not in _BLIND:
        caller.require("viewer" if request.method in ("GET", "HEAD") else "submitter")
    if request.method in _WRITES and request.url_rule and request.endpoint not in _WHILE_LOCKED:
        with app_state().records.database.reading() as connection:  # before a slide is taken in
            require_unlocked(connection, caller.study)
    if any(len(values) > 1 for values in request.args.listvalues()):  # all but one would be lost
        raise InputRejected("Give each query parameter once.")


def finish_response(response: Response) -> Response:
    response.direct_passthrough = False  # or a file's response would never call on_close
    response.call_on_close(g.held.close)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    # A path or a query may hold anything, so only the route's template and our own ids show.
    route = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", request.url_rule.rule) if request.url_rule else ""
    method = request.method if request.method in _METHODS else "other"
    seconds = time.perf_counter() - g.started
    _REQUESTS.labels(method, route or "unmatched", response.status_code).inc()
    _SECONDS.labels(method, route or "unmatched").observe(seconds)
    if _is_guarded():
        facts = {"status": response.status_code, "seconds": round(seconds, 4)}
        biopsy = g.get("biopsy_id") or (request.view_args or {}).get("id", "")
        ids = {"biopsy": biopsy} if re.fullmatch("[0-9a-f]{32}", biopsy) else {}
        ids |= {"key": g.caller.key_id} if "caller" in g else {}
        _log.info("%s %s", method, route or "unmatched", extra=facts | ids)
    return response


def bearer_key() -> str | None:
    given = request.authorization
    return given.token if given is not None and given.type == "bearer" else None


def _caller() -> Caller:
    key = bearer_key()
    if not key and cookie.token() is None:
        raise _unauthorized("Send a key, as `Authorization: Bearer KEY`.")
    if key:
        if (caller := authenticate(app_state().records, key)) is None:
            raise _unauthorized("The key is unknown or revoked.")
    else:
        if (caller := cookie.signed_in_caller()) is None:
            raise _unauthorized("The sign-in has ended. Sign in again.")
        cookie.refuse_cross_site_write()
        cookie.refuse_other_holder(caller)
    return caller


def _is_guarded() -> bool:
    return request.path.startswith("/v1")


def _unauthorized(detail: str) -> Unauthorized:
    return Unauthorized(detail, www_authenticate=WWWAuthenticate("bearer"))
