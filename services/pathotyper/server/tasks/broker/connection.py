"""Connections to RabbitMQ, and their failures in words that hold no password."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import kombu
from amqp import exceptions
from kombu.exceptions import KombuError

from pathotyper.errors import BrokerUnavailable

TIMEOUT_S = 5
_FAILURES = (OSError, exceptions.AMQPError, exceptions.MessageNacked, KombuError)


def connect(url: str, heartbeat_s: int = 0) -> kombu.Connection:
    """Open a connection to RabbitMQ on which publishing is confirmed."""
    # Left to itself, kombu accepts any certificate.
    tls = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": None}
    try:
        connection = kombu.Connection(
            url,
            ssl=tls if url.startswith("amqps") else False,
            heartbeat=heartbeat_s,
            connect_timeout=TIMEOUT_S,
            transport_options={
                "confirm_publish": True,
                "read_timeout": TIMEOUT_S,
                "write_timeout": TIMEOUT_S,
            },
        )
    except ValueError:
        raise BrokerUnavailable(
            "The broker's URL is malformed. Percent-encode any / # ? or @ in its password."
        ) from None
    connection.ensure_connection(max_retries=0, reraise_as_library_errors=False)
    return connection


def disconnect(connection: kombu.Connection) -> None:
    """Say goodbye if the broker still listens, and free the socket either way."""
    with suppress(*_FAILURES):
        connection.release()
    connection.collect()


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise BrokerUnavailable(f"The broker {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    match error:
        case exceptions.AccessRefused():
            return "refused the credentials. Check the user, the password and their permissions"
        case exceptions.NotAllowed():
            return "refused the virtual host. Check that it exists, and that the user may use it"
        case exceptions.PreconditionFailed() if "timed out" in str(error):
            return (
                "took back a message whose task outlasted its consumer timeout, which is harmless"
            )
        case exceptions.PreconditionFailed():
            return "has a queue of ours with other arguments. Delete it, and it will be made again"
        case exceptions.MessageNacked():
            return "refused a message. Check its disk and memory, and any limit on the queue"
        case exceptions.ConsumerCancelled():
            return "has lost the queue"
        case ssl.SSLError():
            return "failed TLS. Check its certificate; SSL_CERT_FILE can name its authority"
        case TimeoutError():
            return "did not answer in time. Check its address, and its disk and memory alarms"
        case _:
            return "is unreachable. Check its address, and that it is running"
