"""An object store in an S3 bucket."""

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, cast
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.deleteobjects import DeleteObject

from pathotyper.core.store import folder
from pathotyper.core.store.aws import dotted_host, find_role, named_region
from pathotyper.core.store.interface import checked_key
from pathotyper.core.store.s3_errors import refusal, reported, unless
from pathotyper.core.store.streams import limited_stream, reporting_stream
from pathotyper.errors import ObjectMissing, StoreUnavailable

_BUCKET_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]")
_PART_BYTES, _MOST_PARTS = 2**23, 10_000
_TIMEOUT = urllib3.Timeout(connect=3, read=30)
_CHECK_TIMEOUT = urllib3.Timeout(connect=2, read=3)
_RETRIES = urllib3.Retry(
    total=3,
    connect=1,
    read=1,
    other=0,
    status_forcelist=(500, 502, 503, 504),
    backoff_factor=0.1,
    allowed_methods=None,
    redirect=False,
    raise_on_status=False,
    respect_retry_after_header=False,
)
"""For a kept-alive connection that was closed, and for the 5xx that a sound S3 gives at times."""


@dataclass(frozen=True)
class S3Store:
    """The objects below `prefix` in a bucket. It can be pickled: each process makes its client."""

    url: str
    bucket: str
    access_key: str = field(repr=False)
    secret_key: str = field(repr=False)
    prefix: str = ""
    region: str = "us-east-1"
    spool: str | None = None
    """Where a large object is written before it is sent. By default, the system's place."""

    def within(self, prefix: str) -> "S3Store":
        return replace(self, prefix=self._name(prefix))

    def read(self, key: str) -> bytes:
        name = self._name(key)
        with reported():  # Unlike `reader`, this fills one buffer and copies nothing.
            return self._client().get_object(bucket_name=self.bucket, object_name=name).read()

    @contextmanager
    def reader(self, key: str, start: int = 0, length: int | None = None) -> Iterator[BinaryIO]:
        name = self._name(key)
        response: urllib3.BaseHTTPResponse = urllib3.HTTPResponse(
            io.BytesIO(), preload_content=False
        )
        with reported(), unless("InvalidRange"):
            # To the client a length of 0 means "to the end".
            response = self._client().get_object(
                bucket_name=self.bucket,
                object_name=name,
                offset=start,
                length=0 if length is None else max(length, 1),
            )
        try:
            yield limited_stream(response.read, length, reported)
        finally:
            # A response that was read to its end has already given its connection back.
            response.close()
            response.release_conn()

    def size(self, key: str) -> int:
        name = self._name(key)
        try:
            with reported():
                found = self._client().stat_object(bucket_name=self.bucket, object_name=name)
        except ObjectMissing:
            self.check()  # The answer has no body, so a missing bucket looks the same.
            raise
        return found.size or 0

    @contextmanager
    def writer(self, key: str) -> Iterator[BinaryIO]:
        checked_key(key)
        held = SpooledTemporaryFile(_PART_BYTES, dir=self.spool)  # noqa: SIM115
        try:
            yield reporting_stream(held.write, partial(folder.reported, "written"))
            with folder.reported("written"):
                held.flush()
            self.put(key, held)
        finally:
            with suppress(OSError):  # on a full disk it would fail again, and hide the first error
                held.close()

    def put(self, key: str, file: IO[bytes]) -> None:
        length = file.seek(0, os.SEEK_END)
        file.seek(0)
        with reported():
            stored = self._client().put_object(
                bucket_name=self.bucket,
                object_name=self._name(key),
                data=cast(BinaryIO, file),
                length=length,
                part_size=max(_PART_BYTES, math.ceil(length / _MOST_PARTS)),
                num_parallel_uploads=1,
            )
        # S3 may fail to join the parts after it has answered 200, which the client overlooks.
        if length > _PART_BYTES and not stored.etag:
            raise StoreUnavailable("The object store could not join an object's parts.")

    def keys(self) -> set[str]:
        with reported():
            return {name.removeprefix(self._stem) for name in self._names()}

    def delete(self, key: str) -> None:
        name = self._name(key)
        with reported(), unless("NoSuchKey"):  # Google's S3 interface minds a missing key.
            self._client().remove_object(bucket_name=self.bucket, object_name=name)

    def delete_all(self) -> None:
        client = self._client()
        with reported():
            doomed = [DeleteObject(name) for name in self._names()]
            # It deletes only as it is read, so a refusal of one object must not stop the reading.
            refused = [*client.remove_objects(bucket_name=self.bucket, delete_object_list=doomed)]
            refused = [each for each in refused if each.code != "NoSuchKey"]
            for name, upload_id in self._unfinished():
                with unless("NoSuchUpload"):  # another process is removing the same objects
                    client._abort_multipart_upload(self.bucket, name, upload_id)
        if refused:
            raise refusal(refused[0].code)

    def check(self) -> None:
        with reported():
            client = self._client(_CHECK_TIMEOUT)
            next(client.list_objects(bucket_name=self.bucket, prefix=self._name("check")), None)

    def create_bucket(self) -> None:
        """Make the bucket, unless it is there."""
        client = self._client()
        with reported(), unless("BucketAlreadyOwnedByYou"):
            if not client.bucket_exists(bucket_name=self.bucket):
                client.make_bucket(bucket_name=self.bucket)

    @property
    def _stem(self) -> str:
        return self.prefix.rstrip("/") + "/" if self.prefix else ""

    def _name(self, key: str) -> str:
        return self._stem + checked_key(key)

    def _names(self) -> list[str]:
        found = self._client().list_objects(
            bucket_name=self.bucket, prefix=self._stem, recursive=True
        )
        return [item.object_name for item in found if item.object_name and not item.is_dir]

    def _unfinished(self) -> set[tuple[str, str]]:
        """A killed writer's parts hold pixels too, and no public call of the client finds them.

        MinIO takes a prefix for a whole name, and so shows them only when it is given none.
        """
        return {
            (left.object_name, str(left.upload_id))
            for prefix in {self._stem, ""}
            for left in self._client()._list_multipart_uploads(self.bucket, prefix=prefix).uploads
            if left.object_name.startswith(self._stem)
        }

    def _client(self, timeout: urllib3.Timeout = _TIMEOUT) -> Minio:
        return _connect(replace(self, prefix=""), timeout, os.getpid())


@cache
def _connect(store: S3Store, timeout: urllib3.Timeout, pid: int) -> Minio:
    """One client per process, since a forked child must not share its parent's sockets."""
    if not _BUCKET_NAME.fullmatch(store.bucket):
        raise StoreUnavailable("The bucket's name must be 3 to 63 of a-z, 0-9, dots and hyphens.")
    http = urllib3.PoolManager(timeout=timeout, maxsize=32, retries=_RETRIES)
    try:
        url = urlsplit(store.url)
        if url.scheme not in ("http", "https") or url.path.strip("/"):
            raise ValueError
        return Minio(
            endpoint=dotted_host(url.netloc),
            access_key=store.access_key,
            secret_key=store.secret_key,
            secure=url.scheme == "https",
            # Under another region than its host's, the client would rewrite the host.
            region=named_region(url.hostname or "") or store.region,
            http_client=http,
            credentials=find_role(url.hostname or "", http),
        )
    except ValueError:
        raise StoreUnavailable(
            "The object store's address must be like https://host:port, with no path or user."
        ) from None
