"""The OpenAPI document, and Swagger UI from this server's own files."""

from importlib.resources import files
from typing import cast

from flask import Blueprint, Response, current_app, jsonify, send_from_directory
from flask_openapi import OpenAPI

_OWN = str(files("pathotyper.server.api") / "pages")
_SWAGGER = str(files("flask_openapi_swagger") / "templates" / "swagger")
_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'"
)

pages = Blueprint("docs", __name__, static_folder=_SWAGGER, static_url_path="/docs/swagger")


@pages.get("/openapi.json")
def document() -> Response:
    return jsonify(cast(OpenAPI, current_app).api_doc)


@pages.get("/docs")
def page() -> Response:
    response = send_from_directory(_OWN, "docs.html", conditional=False)
    response.headers["Content-Security-Policy"] = _POLICY
    return response


@pages.get("/docs/docs.js")
def script() -> Response:
    return send_from_directory(_OWN, "docs.js", conditional=False)
