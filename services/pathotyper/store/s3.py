"""An object store in an S3 bucket."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import BinaryIO
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.deleteobjects import DeleteObject
from minio.error import S3Error

from pathotyper.errors import ObjectMissing, StoreUnavailable
from pathotyper.store.interface import checked
from pathotyper.store.s3_errors import refusal, reported
from pathotyper.store.streams import limited_stream
from pathotyper.store.upload import PART_BYTES, uploading

_BUCKET_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]")
_TIMEOUT = urllib3.Timeout(connect=3, read=30)
_CHECK_TIMEOUT = urllib3.Timeout(connect=2, read=3)


@dataclass(frozen=True)
class S3Store:
    """The objects below `prefix` in a bucket. It can be pickled: each process makes its client."""

    url: str
    bucket: str
    access_key: str = field(repr=False)
    secret_key: str = field(repr=False)
    prefix: str = ""
    region: str = "us-east-1"

    def within(self, prefix: str) -> "S3Store":
        return replace(self, prefix=self._name(prefix))

    def read(self, key: str) -> bytes:
        name = self._name(key)
        with reported():  # Unlike `reader`, this fills one buffer and copies nothing.
            return self._client().get_object(bucket_name=self.bucket, object_name=name).read()

    @contextmanager
    def reader(self, key: str, start: int = 0, length: int | None = None) -> Iterator[BinaryIO]:
        name = self._name(key)
        with reported():
            try:
                # To the client a length of 0 means "to the end".
                response = self._client().get_object(
                    bucket_name=self.bucket,
                    object_name=name,
                    offset=start,
                    length=0 if length is None else max(length, 1),
                )
            except S3Error as error:
                if error.code != "InvalidRange":
                    raise
                response = urllib3.HTTPResponse(io.BytesIO(), preload_content=False)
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

    def writer(self, key: str) -> AbstractContextManager[BinaryIO]:
        name = self._name(key)

        def put(source: BinaryIO, length: int) -> None:
            with reported():
                self._client().put_object(
                    bucket_name=self.bucket,
                    object_name=name,
                    data=source,
                    length=length,
                    part_size=PART_BYTES,
                    num_parallel_uploads=1,
                )

        return uploading(put)

    def keys(self) -> set[str]:
        with reported():
            return {name.removeprefix(self._stem) for name in self._names()}

    def delete(self, key: str) -> None:
        name = self._name(key)
        with reported():
            self._client().remove_object(bucket_name=self.bucket, object_name=name)

    def delete_all(self) -> None:
        client = self._client()
        with reported():
            doomed = [DeleteObject(name) for name in self._names()]
            for error in client.remove_objects(bucket_name=self.bucket, delete_object_list=doomed):
                raise refusal(error.code)
            # A killed writer's parts hold pixels too, and no public call of the client finds them.
            for left in client._list_multipart_uploads(self.bucket, prefix=self._stem).uploads:
                client._abort_multipart_upload(self.bucket, left.object_name, str(left.upload_id))

    def check(self) -> None:
        with reported():
            client = self._client(_CHECK_TIMEOUT)
            next(client.list_objects(bucket_name=self.bucket, prefix=self._name("check")), None)

    def create_bucket(self) -> None:
        """Make the bucket, unless it is there."""
        client = self._client()
        with reported():
            try:
                if not client.bucket_exists(bucket_name=self.bucket):
                    client.make_bucket(bucket_name=self.bucket)
            except S3Error as error:
                if error.code != "BucketAlreadyOwnedByYou":
                    raise

    @property
    def _stem(self) -> str:
        return self.prefix.rstrip("/") + "/" if self.prefix else ""

    def _name(self, key: str) -> str:
        return self._stem + checked(key)

    def _names(self) -> list[str]:
        found = self._client().list_objects(
            bucket_name=self.bucket, prefix=self._stem, recursive=True
        )
        return [item.object_name for item in found if item.object_name and not item.is_dir]

    def _client(self, timeout: urllib3.Timeout = _TIMEOUT) -> Minio:
        return _connect(replace(self, prefix=""), timeout, os.getpid())


@cache
def _connect(store: S3Store, timeout: urllib3.Timeout, pid: int) -> Minio:
    """One client per process, since a forked child must not share its parent's sockets."""
    # One more try covers a kept-alive connection that the server has closed. Tasks have their own.
    retries = urllib3.Retry(total=1, allowed_methods=None, redirect=False)
    if not _BUCKET_NAME.fullmatch(store.bucket):
        raise StoreUnavailable("The bucket's name must be 3 to 63 of a-z, 0-9, dots and hyphens.")
    try:
        url = urlsplit(store.url)
        if url.scheme not in ("http", "https") or url.path.strip("/"):
            raise ValueError
        return Minio(
            endpoint=url.netloc,
            access_key=store.access_key,
            secret_key=store.secret_key,
            secure=url.scheme == "https",
            region=store.region,
            http_client=urllib3.PoolManager(timeout=timeout, maxsize=32, retries=retries),
        )
    except ValueError:
        raise StoreUnavailable(
            "The object store's address must be like https://host:port, with no path or user."
        ) from None
