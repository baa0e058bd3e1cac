"""What AWS gives a process: the region in its store's address, and the keys of a role."""

import os
import re

import urllib3
from minio.credentials.credentials import Credentials
from minio.credentials.providers import IamAwsProvider

from pathotyper.errors import StoreUnavailable

_AWS = r"\.amazonaws\.(?:com|com\.cn|eu)$"
_REGION_NAME = r"(?:[a-z]{2}|eusc)(?:-[a-z]+)+-\d+"
_REGION = re.compile(rf"[.-]({_REGION_NAME})(?:\.vpce)?{_AWS}")
_DASHED = re.compile(rf"^s3-(?={_REGION_NAME}\.amazonaws\.com\b)")
_EKS_VARIABLES = ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI")
_ECS_AGENT = "http://169.254.170.2"


class Role(IamAwsProvider):
    """Keys that expire, and are renewed. An access key, if one is set, takes their place."""

    def retrieve(self) -> Credentials:
        try:
            return super().retrieve()
        except (ValueError, KeyError, OSError, urllib3.exceptions.HTTPError):
            raise StoreUnavailable(
                "The AWS role gave no key for the object store. Attach a role to the pod, task or "
                "instance, or set PATHOTYPER_S3_ACCESS_KEY and PATHOTYPER_S3_SECRET_KEY."
            ) from None


def named_region(host: str) -> str | None:
    """Return the region in an AWS host's name."""
    return named[1] if (named := _REGION.search(host)) else None


def dotted_host(host: str) -> str:
    """Return `s3.REGION` for the older `s3-REGION`, to which the client would add the region."""
    return _DASHED.sub("s3.", host)


def find_role(host: str, http: urllib3.PoolManager) -> Role | None:
    """Return the pod's role on EKS, the task's on ECS, or the instance's on EC2.

    Nothing announces the last, so it is sought only if the store is AWS's or an address is given.
    """
    if any(map(os.environ.get, _EKS_VARIABLES)):
        return Role(http_client=http)
    if path := os.environ.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"):
        return Role(http_client=http, custom_endpoint=_ECS_AGENT + path)
    address = os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "").rstrip("/")
    disabled = os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true"
    if (address or re.search(_AWS, host)) and not disabled:
        return Role(http_client=http, custom_endpoint=address or None)
    return None
