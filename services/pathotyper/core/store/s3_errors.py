"""An S3 server's failures, in words that name the cause and hold no key or secret."""

from collections.abc import Iterator
from contextlib import contextmanager

from minio.error import MinioException, S3Error
from urllib3.exceptions import HTTPError, SSLError

from pathotyper.errors import ObjectMissing, StoreUnavailable

_CREDENTIALS = "refused the credentials. Check the access key, the secret key and their rights"
_FULL = "is full. Free some space, or give it more"
_REGION = "keeps the bucket in another region. Set the store's region"
_CAUSES = {
    "AccessDenied": _CREDENTIALS,
    "InvalidAccessKeyId": _CREDENTIALS,
    "SignatureDoesNotMatch": _CREDENTIALS,
    "NoSuchBucket": "has no such bucket. Run `pathotyper migrate`, or correct its name",
    "AuthorizationHeaderMalformed": _REGION,
    "PermanentRedirect": _REGION,
    "RequestTimeTooSkewed": "has a clock far from this machine's. Set both",
    "SlowDown": "is overloaded, and asks for fewer requests",
    "QuotaExceeded": _FULL,
    "XMinioAdminBucketQuotaExceeded": _FULL,
    "XMinioStorageFull": _FULL,
    # All that SeaweedFS says when it has no room for another volume.
    "InternalError": "failed inside. Its disk may be full; see its log",
}


def refusal(code: str | None) -> StoreUnavailable:
    """Return the error for one of S3's codes."""
    cause = _CAUSES.get(code or "", f"refused the request ({code})")
    return StoreUnavailable(f"The object store {cause}.")


@contextmanager
def unless(harmless_code: str) -> Iterator[None]:
    try:
        yield
    except S3Error as error:
        if error.code != harmless_code:
            raise


@contextmanager
def reported() -> Iterator[None]:
    """Turn the S3 client's errors into ours.

    They are not chained, since a server may quote the access key in them.
    """
    try:
        yield
    except S3Error as error:
        raise (ObjectMissing() if error.code == "NoSuchKey" else refusal(error.code)) from None
    except (MinioException, SyntaxError):  # The second is a reply that is not XML.
        raise StoreUnavailable(
            "The object store did not answer as S3 does. Check its address, and that it is ready."
        ) from None
    except (HTTPError, OSError) as error:
        if isinstance(getattr(error, "reason", error), SSLError):
            raise StoreUnavailable(
                "TLS to the object store failed. Check its certificate; SSL_CERT_FILE can name "
                "the authority that signed it."
            ) from None
        raise StoreUnavailable(
            "The object store is unreachable. Check its address, and that it is running."
        ) from None
