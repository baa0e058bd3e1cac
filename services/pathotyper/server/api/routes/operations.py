"""Health, readiness and metrics. They need no key, and say nothing of any one study."""

from typing import Literal

from flask import Response, request
from flask_openapi import APIBlueprint
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, Metric, generate_latest
from werkzeug.exceptions import NotFound, ServiceUnavailable

from pathotyper.core.schema import Record
from pathotyper.errors import PathotyperError
from pathotyper.server.api.context import app_state
from pathotyper.server.api.readiness import PATIENCE_SECONDS, run_probes
from pathotyper.server.api.routes.specification import answer, operation_id, problems
from pathotyper.server.monitoring.metrics import database_up

_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP", "Via")

api = APIBlueprint(
    "operations",
    __name__,
    abp_tags=[{"name": "Operations", "description": "For probes and Prometheus."}],
    abp_responses=problems(400),
    operation_id_callback=operation_id,
)


class Health(Record):
    status: Literal["ok"]


class Readiness(Record):
    status: Literal["ok", "degraded"]
    """Without the broker it is `degraded`: posts are accepted, and wait."""
    checks: dict[str, Literal["up", "down"]]


@api.get("/healthz", responses={200: Health} | problems(503))
def get_health() -> Response:
    """Check whether the process is alive"""
    _require_alive()
    return answer(Health(status="ok"))


@api.get("/readyz", responses={200: Readiness} | problems(503))
def get_readiness() -> Response:
    """Check whether the API can take biopsies and serve reports"""
    _require_alive()
    up = run_probes(app_state().probes)
    if not (up["database"] and up["store"]):
        down = ", ".join(name for name in up if not up[name])
        raise ServiceUnavailable(f"Not working: {down}. `pathotyper doctor` says how to mend it.")
    status = "ok" if up["broker"] else "degraded"
    return answer(Readiness(status=status, checks={n: "up" if up[n] else "down" for n in up}))


@api.get(
    "/metrics",
    responses={200: {"content": {"text/plain": {"schema": {"type": "string"}}}}} | problems(404),
)
def get_metrics() -> Response:
    """Get the metrics, for Prometheus

    They are totals over all studies, so a request that came through a proxy does not get them.
    """
    if any(name in request.headers for name in _PROXY_HEADERS):
        raise NotFound
    return Response(generate_latest(_Scrape()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Scrape:
    def collect(self) -> list[Metric]:
        try:
            backlog = app_state().backlog.start().result(PATIENCE_SECONDS)
        except TimeoutError:
            backlog = [database_up(False)]
        return [*REGISTRY.collect(), *backlog]


def _require_alive() -> None:
    try:
        app_state().check_alive()
    except PathotyperError as error:
        raise ServiceUnavailable(str(error)) from error
