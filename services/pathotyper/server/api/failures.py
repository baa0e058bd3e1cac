"""From an exception to its status and its problem document."""

import logging
import re
from typing import NoReturn, TypeVar
from urllib.parse import urlencode

from flask import Response, redirect, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import ClientDisconnected, HTTPException
from werkzeug.wrappers import Response as BaseResponse

from pathotyper.errors import (
    DatabaseUnavailable,
    InputRejected,
    NewerDatabase,
    NewerFormat,
    ObjectDamaged,
    ObjectMissing,
    SlideRejected,
    StoreUnavailable,
)
from pathotyper.server.api.problem import PROBLEM_TYPE, Problem
from pathotyper.server.biopsies.uploads import UploadIncomplete
from pathotyper.server.db import Conflict, Forbidden, KeyReused, NotFound, StudyLocked
from pathotyper.server.db.refusals import StaleSignIn
from pathotyper.server.db.text import for_rest
from pathotyper.server.labelling.importing import OverwritesRandom
from pathotyper.server.review.reads import ContradictoryRead

_REFUSALS: dict[type[Exception], tuple[int, str | None]] = {
    SlideRejected: (422, "slide_rejected"),
    NewerFormat: (409, "newer_format"),
    InputRejected: (422, "invalid_input"),
    KeyReused: (422, "idempotency_key_reused"),
    UploadIncomplete: (409, "upload_incomplete"),
    ContradictoryRead: (409, "contradictory_read"),
    StudyLocked: (409, "study_locked"),
    OverwritesRandom: (409, "overwrites_random"),
    Conflict: (409, None),
    StaleSignIn: (403, "stale_sign_in"),
    Forbidden: (403, None),
    NotFound: (404, None),
    ObjectMissing: (404, None),
}
"""Each before its base class."""
_RETRY_SECONDS = 5

_Model = TypeVar("_Model", bound=BaseModel)
_log = logging.getLogger(__name__)


def answer_failure(error: Exception) -> BaseResponse:
    problem = _problem(error)
    if problem.status == 401 and _is_followed_link():
        return redirect(f"/#/open?{urlencode({'path': request.full_path.rstrip('?')})}", 303)
    response = Response(problem.model_dump_json() + "\n", problem.status, mimetype=PROBLEM_TYPE)
    if problem.status == 503:
        response.headers["Retry-After"] = str(_RETRY_SECONDS)
    if isinstance(error, HTTPException):
        response.headers.update([h for h in error.get_headers() if h[0] != "Content-Type"])
    return response


def validated(model: type[_Model], given: object) -> _Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        refuse_invalid(error)


def refuse_invalid(error: ValidationError) -> NoReturn:
    """Name the first bad field. Its value, or an odd name, may be a file's name: neither shows."""
    first = error.errors()[0]
    unknown = first["type"] == "extra_forbidden"
    plain = r"[a-zA-Z_-]{1,20}|\d{1,4}" + r"|[a-z][a-z\d_]{0,39}" * (not unknown)
    parts = [part for part in map(str, first["loc"]) if re.fullmatch(plain, part)]
    cause = "There is no such field" if unknown else first["msg"]
    cause = cause.removeprefix("Value error, ")
    raise InputRejected(f"{'.'.join(parts)}: {cause}." if parts else f"{cause}.") from None


def _is_followed_link() -> bool:
    """Browsers ask for XHTML when they follow a link. Some programs ask for HTML by default."""
    is_browser = "application/xhtml+xml" in request.accept_mimetypes.values()
    return is_browser and request.method == "GET" and request.authorization is None


def _problem(error: Exception) -> Problem:
    for kind, (status, code) in _REFUSALS.items():
        if isinstance(error, kind):
            return Problem.of(status, for_rest(str(error)), code)
    match error:
        case ClientDisconnected():
            return Problem.of(400, "The body was cut off, or stalled. Send it again.", "cut_off")
        case HTTPException(code=404) if request.url_rule is None:
            return Problem.of(404, "There is no such route. /docs lists them.")
        case HTTPException(code=int(status), description=str(detail)):
            return Problem.of(status, detail)
        case StoreUnavailable() | NewerDatabase():
            _log.warning("%s", error)
            return Problem.of(503, str(error))
        case ObjectDamaged():
            _log.error("%s", error)
            return Problem.of(500, str(error), "object_damaged")
        case DatabaseUnavailable():
            _log.warning("%s", error)  # it names the server, which a client need not know
            return Problem.of(503, "The database cannot be used just now. Try again.")
    _log.error("A request failed.", exc_info=error)
    return Problem.of(500, "The request failed unexpectedly. The server's log has the cause.")
