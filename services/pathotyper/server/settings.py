"""The settings of the services. Each is read from a variable: `PATHOTYPER_` and its name."""

import os
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from pathotyper.analysis.analysis import Device
from pathotyper.errors import InputRejected

_PREFIX = "PATHOTYPER_"


class ServiceSettings(BaseSettings):
    """The services' settings.

    Nothing here changes the results of a study that is pinned already.
    """

    model_config = SettingsConfigDict(
        env_prefix=_PREFIX, env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    data: Path = Path("pathotyper-data")
    """Holds the disk cache and, where no servers are named, the database and the objects."""
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    s3_url: str | None = None
    s3_bucket: str = "pathotyper"
    s3_region: str = "us-east-1"
    s3_access_key: str = ""
    s3_secret_key: SecretStr = SecretStr("")

    cache_gib: PositiveFloat = 20
    device: Device = "auto"
    """What a study is pinned to, unless it is told otherwise. `auto` goes by this machine."""
    require_cuda: bool = False
    """A worker refuses to start unless it can run a network on a GPU."""
    webhook_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    """Each is `host` or `host:port`."""

    oidc_issuer: str | None = None
    """The OpenID Connect provider. With one, only people sign in to the workbench, and sign."""
    oidc_client_id: str = ""
    oidc_client_secret: SecretStr = SecretStr("")
    oidc_account_claim: str = "email"
    """The provider's claim that `people add` names a person by."""
    public_url: str = ""
    """Where browsers reach this server, for the provider to send them back."""

    analyses_at_once: PositiveInt = 16
    window: PositiveInt = 16
    """The most tasks of one analysis that are queued or running."""
    lease_seconds: PositiveFloat = 30
    sweep_seconds: PositiveFloat = 2
    lost_seconds: PositiveFloat = 30
    """How long a message may be overdue before it is sent again."""
    retry_seconds: PositiveFloat = 1
    """The first wait after a failure. Each further one is twice as long."""
    outage_seconds: PositiveFloat = 900
    """How long a task goes on trying a store that does not answer."""
    task_seconds: PositiveFloat = 1500
    stop_seconds: float = Field(default=20, ge=0)
    """How long a task in hand may go on after SIGTERM."""
    upload_hours: PositiveFloat = 24

    upload_gib: PositiveFloat = 50
    """The most that the slides of one biopsy may have."""
    uploads_at_once: PositiveInt = 64
    requests_per_minute: PositiveInt = 30_000
    """For each key, in each process of the API."""
    socket_seconds: PositiveInt = 60
    """How long a client may stall in mid-request."""
    examine_seconds: PositiveFloat = 30
    """How long a small slide may take to open. A large one gets more.

    A task that reads a slide for longer than this moves to the slow queue.
    """

    @field_validator("webhook_hosts", mode="before")
    @classmethod
    def _split(cls, hosts: Any) -> Any:
        return hosts.lower().replace(",", " ").split() if isinstance(hosts, str) else hosts

    @field_validator("oidc_issuer", "public_url")
    @classmethod
    def _safe_address(cls, url: str | None, field: ValidationInfo) -> str | None:
        if not url:
            return url
        parts = urlsplit(url)
        is_local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "::1", "localhost")
        if not (is_local or (parts.scheme == "https" and parts.hostname)):
            raise ValueError("give an https:// address, or http:// on loopback")
        if field.field_name == "oidc_issuer":
            return url.removesuffix("/.well-known/openid-configuration")
        if parts.path.strip("/"):
            raise ValueError("give no path, since the workbench is served at /")
        return f"{parts.scheme}://{parts.netloc}"

    @model_validator(mode="after")
    def _whole_provider_or_none(self) -> Self:
        given = self.oidc_issuer, self.oidc_client_id, self.oidc_client_secret.get_secret_value()
        if any(given) and not (all(given) and self.public_url):
            names = "OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET", "PUBLIC_URL"
            raise ValueError(f"for sign-in, set all of {', '.join(_PREFIX + n for n in names)}")
        return self

    @model_validator(mode="after")
    def _all_servers_or_none(self) -> Self:
        if (self.database_url is None) != (self.s3_url is None):
            raise ValueError(f"set both {_PREFIX}DATABASE_URL and {_PREFIX}S3_URL, or neither")
        return self

    @property
    def upload_bytes(self) -> int:
        return int(self.upload_gib * 2**30)

    @property
    def embedded(self) -> bool:
        return self.database_url is None

    @property
    def database_file(self) -> Path:
        return self.data.absolute() / "records.sqlite"

    def make_data_folder(self) -> None:
        try:
            self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputRejected(f"Cannot make {self.data}: {error.strerror}.") from error
        if not os.access(self.data, os.W_OK):
            raise InputRejected(f"Cannot write to {self.data}. Choose another folder.")

    def require_servers(self) -> str:
        """Return the broker's URL, or refuse settings that do not name the shared servers."""
        if self.embedded or self.broker_url is None:
            raise InputRejected(
                f"Set {_PREFIX}DATABASE_URL, {_PREFIX}BROKER_URL and {_PREFIX}S3_URL, "
                "or use `pathotyper serve`, which needs no servers."
            )
        return self.broker_url.get_secret_value()


def load_settings(data: Path | None = None, *, embedded: bool = False) -> ServiceSettings:
    """Return the environment's settings.

    With `data` or `embedded`, any servers it names are ignored.
    """
    given: dict[str, Any] = {} if data is None else {"data": data}
    if embedded or data is not None:
        given |= dict.fromkeys(("database_url", "broker_url", "s3_url"))
    try:
        return ServiceSettings(**given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = _PREFIX + str(problem["loc"][0]).upper() if problem["loc"] else "Settings"
        raise InputRejected(f"{name}: {problem['msg'].removeprefix('Value error, ')}.") from None
