"""The OpenID Connect provider, through the authorization code flow with PKCE."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Literal

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import FlaskIntegration, FlaskOAuth2App
from requests import RequestException

from pathotyper.core.schema import Record
from pathotyper.errors import PathotyperError
from pathotyper.server.db.access import FRESH_SECONDS
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.studies.people import Identity

RETURN_PATH = "/workbench/sign-in/return"
_CLOCK_SKEW_SECONDS = 60
_PATIENCE_SECONDS = 10

Cause = Literal["lapsed", "declined", "unreachable", "invalid", "unverified", "no_role"]


class SignInRefused(PathotyperError):
    """A sign-in has failed. The sign-in page has a sentence for each cause."""

    def __init__(self, cause: Cause, detail: str = "") -> None:
        super().__init__(f"A sign-in was refused ({cause}). {detail}".strip())
        self.cause = cause


class Challenge(Record):
    """The secrets of one attempt, which tie the provider's answer to the browser that asked."""

    state: str
    nonce: str
    code_verifier: str


class Provider:
    """The client of the provider, which fetches its addresses and keys when they are needed."""

    def __init__(self, settings: ServiceSettings) -> None:
        self._settings = settings
        self._return_url = f"{settings.public_url}{RETURN_PATH}"
        discovery = f"{str(settings.oidc_issuer).rstrip('/')}/.well-known/openid-configuration"
        self._client = FlaskOAuth2App(
            FlaskIntegration("provider"),
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret.get_secret_value(),
            server_metadata_url=discovery,
            client_kwargs={
                "scope": "openid email profile",
                "code_challenge_method": "S256",
                "default_timeout": _PATIENCE_SECONDS,
            },
        )

    def begin(self, *, prove: bool) -> tuple[str, Challenge]:
        """Return where to send the browser. With `prove`, the provider must ask who is there."""
        # Only with max_age must a provider say when the person last proved who she is.
        demands = {"prompt": "login", "max_age": FRESH_SECONDS} if prove else {}
        with _as_refusal():
            begun = self._client.create_authorization_url(self._return_url, **demands)
        return begun.pop("url"), Challenge(**begun)

    def finish(self, code: str, challenge: Challenge) -> Identity:
        """Exchange the code for an ID token, check that, and return whom it names."""
        name = self._settings.oidc_account_claim
        with _as_refusal():
            token = self._client.fetch_access_token(
                self._return_url, code=code, code_verifier=challenge.code_verifier
            )
            claims = self._client.parse_id_token(token, challenge.nonce, leeway=_CLOCK_SKEW_SECONDS)
            if claims is None:
                raise SignInRefused("invalid", "The provider sent no ID token.")
            about = claims
            # The standard leaves it to the provider whether it says these here or at UserInfo.
            if not claims.keys() >= {name, "email_verified" if name == "email" else name}:
                token["userinfo"] = claims  # Authlib checks that both name one subject
                about = self._client.userinfo(token=token)
        if not isinstance(account := about.get(name), str):
            raise SignInRefused("invalid", f"The provider gives no claim {name}.")
        if name == "email" and about.get("email_verified") is not True:
            raise SignInRefused("unverified", "The claim email_verified is not true.")
        proved = claims.get("auth_time")
        at = datetime.fromtimestamp(proved, UTC) if proved else None
        return Identity(claims["iss"], claims["sub"], account, at)


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except RequestException as error:
        raise SignInRefused("unreachable", str(error)) from None
    except AuthlibBaseError as error:
        raise SignInRefused("invalid", str(error)) from None
