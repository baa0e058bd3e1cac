"""The application, and its OpenAPI document."""

import json
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from flask_openapi import OpenAPI
from flask_openapi.models import Schema
from flask_openapi.utils import get_model_schema
from werkzeug.exceptions import ServiceUnavailable, TooManyRequests

from pathotyper.server.api import middleware
from pathotyper.server.api.bodies import Request
from pathotyper.server.api.context import AppState
from pathotyper.server.api.decoder_pool import DecoderPool
from pathotyper.server.api.failures import answer_failure, refuse_invalid
from pathotyper.server.api.forms import BiopsyForm, UploadedBiopsy
from pathotyper.server.api.limits import ConcurrencyLimit, RateLimit
from pathotyper.server.api.problem import Problem
from pathotyper.server.api.provider import Provider
from pathotyper.server.api.readiness import Probe
from pathotyper.server.api.routes import (
    biopsies,
    counts,
    docs,
    labels,
    models,
    operations,
    overlays,
    pixels,
    publications,
    reads,
    reports,
    results,
    review,
    rounds,
    sign_in,
    slides,
    study,
    uploads,
    workbench,
)
from pathotyper.server.api.server import THREADS
from pathotyper.server.api.spool import clear_spool
from pathotyper.server.db import Records
from pathotyper.server.db.schema import check_schema
from pathotyper.server.monitoring.metrics import BacklogCollector
from pathotyper.server.tasks.broker import Broker
from pathotyper.server.workbench.copies import start_evicting_deleted

_SPARE_THREADS = 16
"""They answer the probes while a dependency that hangs holds all the others."""
_DESCRIPTION = (
    "Post the slides of a synovial biopsy, and get its pathotype with the evidence. "
    "A key sees one study, or one site of it. Research use; not a medical device."
)


def create_app(
    records: Records, broker: Broker, check_alive: Callable[[], None] = lambda: None
) -> OpenAPI:
    """Build the API's Flask application.

    `check_alive` raises `PathotyperError` if something else in this process needs a restart.
    """
    app, settings = _routed(), records.settings
    app.extensions["pathotyper"] = AppState(
        records,
        DecoderPool(settings.examine_seconds),
        DecoderPool(settings.examine_seconds, kept=2),
        RateLimit(settings.requests_per_minute),
        ConcurrencyLimit(THREADS - _SPARE_THREADS, "requests", ServiceUnavailable),
        ConcurrencyLimit(settings.uploads_at_once, "uploads", TooManyRequests),
        {
            "database": Probe(partial(check_schema, records)),
            "store": Probe(records.store.check),
            "broker": Probe(broker.check),
        },
        Probe(lambda: list(BacklogCollector(records).collect())),
        check_alive,
        Provider(settings) if settings.oidc_issuer else None,
    )
    clear_spool(settings)
    start_evicting_deleted(records)
    return app


def specification() -> str:
    """Return the text of /openapi.json."""
    return json.dumps(_routed().api_doc, indent=2, ensure_ascii=False) + "\n"


def _routed() -> OpenAPI:
    app = OpenAPI(
        __name__,
        info={"title": "Pathotyper", "version": version("pathotyper"), "description": _DESCRIPTION},
        security_schemes={"key": {"type": "http", "scheme": "bearer"}},
        # It adds a response of its own to any route that lacks this status. All have it.
        validation_error_status=400,
        validation_error_model=Problem,
        validation_error_callback=refuse_invalid,
        doc_ui=False,
        static_folder=None,
    )
    app.openapi_version, app.request_class, app.url_map.merge_slashes = "3.1.0", Request, False
    app.json.sort_keys = False  # type: ignore[attr-defined]
    for routes in (
        biopsies,
        reports,
        results,
        review,
        counts,
        reads,
        uploads,
        study,
        slides,
        pixels,
        overlays,
        models,
        labels,
        rounds,
        publications,
        workbench,
        operations,
    ):
        app.register_api(routes.api)
    app.register_blueprint(docs.pages)
    app.register_blueprint(workbench.pages)
    app.register_blueprint(sign_in.pages)
    # It knows of one form of a route's body, and of its answer.
    for body in (BiopsyForm, UploadedBiopsy, results.ResultPage):
        schema = get_model_schema(body)
        for name, part in (schema.pop("$defs", {}) | {body.__name__: schema}).items():
            app.components_schemas[name] = Schema(**part)
    app.before_request(middleware.authenticate_request)
    app.after_request(middleware.finish_response)
    app.register_error_handler(Exception, answer_failure)
    return app
