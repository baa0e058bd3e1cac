import json
import threading
import traceback
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from minio import Minio

from pathotyper.core.store import aws
from pathotyper.core.store.s3 import S3Store
from pathotyper.errors import StoreUnavailable
from tests.support.servers import free_port

LARGE = 40 * 2**20


def put(store, size=1):
    with store.writer("key") as stream:
        stream.write(bytes(size))


CALLS = [
    put,
    lambda store: put(store, LARGE),
    lambda store: store.read("key"),
    lambda store: store.size("key"),
    lambda store: store.delete("key"),
    S3Store.keys,
    S3Store.delete_all,
    S3Store.check,
]


def assert_fails(store, cause, calls=CALLS):
    for call in calls:
        with pytest.raises(StoreUnavailable, match=cause) as raised:
            call(store)
        assert store.secret_key not in "".join(traceback.format_exception(raised.value))


@pytest.fixture
def mock():
    """A store on a server that notes each request and gives it one answer, after the `first`."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append((self.command, self.path))
            server.token = self.headers.get("X-Amz-Security-Token")
            status, body = server.first.pop(0) if server.first else (server.status, server.body)
            self.send_response(status)
            self.send_header("ETag", "tag")
            self.send_header("Content-Type", "application/xml")
            self.send_header("Content-Length", len(body) + server.withheld)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_POST = do_DELETE = answer  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body, server.withheld = [], 200, b"", 0
        server.first = []
        server.store = S3Store(f"http://127.0.0.1:{server.server_port}", "bucket", "id", "s3cr3t")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_small_object_takes_one_request_each_way(mock):
    put(mock.store, 4 * 2**20)
    mock.store.read("key")
    assert mock.requests == [("PUT", "/bucket/key"), ("GET", "/bucket/key")]


def test_full_store_says_so(mock):
    mock.status, mock.body = 507, b"<Error><Code>XMinioStorageFull</Code></Error>"
    assert_fails(mock.store, "is full", CALLS[:2])


def test_request_to_slow_down_is_tried_again(mock):
    mock.first = [(503, b"<Error><Code>SlowDown</Code></Error>")] * 2
    put(mock.store)
    assert mock.requests == [("PUT", "/bucket/key")] * 3


def test_parts_that_were_not_joined_are_an_error_though_the_status_is_200(mock):
    mock.first = [(200, b"<Begun><UploadId>1</UploadId></Begun>")]
    mock.body = b"<Error><Code>InternalError</Code></Error>"
    assert_fails(mock.store, "could not join", [lambda store: put(store, 9 * 2**20)])


def test_object_that_cannot_be_deleted_keeps_no_other(mock):
    listed = "".join(f"<Contents><Key>{n}</Key></Contents>" for n in range(1001))
    refused = b"<DeleteResult><Error><Key>0</Key><Code>AccessDenied</Code></Error></DeleteResult>"
    mock.first = [(200, f"<List><Name>bucket</Name>{listed}</List>".encode()), (200, refused)]
    mock.body = b"<Result/>"
    assert_fails(mock.store, "their rights", [S3Store.delete_all])
    assert [method for method, _ in mock.requests] == ["GET", "POST", "POST", "GET"]


def key(token, year):
    issued = {"AccessKeyId": "a", "SecretAccessKey": "b", "Token": token}
    return 200, json.dumps(issued | {"Expiration": f"{year}-01-01T00:00:00Z"}).encode()


def test_ecs_tasks_role_signs_requests(mock, monkeypatch):
    monkeypatch.setattr(aws, "_ECS_AGENT", mock.store.url)
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/credentials/task")
    mock.first = [key("task's", 2999)]
    put(replace(mock.store, access_key=""))
    assert mock.requests == [("GET", "/v2/credentials/task"), ("PUT", "/bucket/key")]
    assert mock.token == "task's"


def test_ec2_instances_role_signs_requests_unless_a_key_is_set(mock, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", f"{mock.store.url}/")
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    put(mock.store)
    assert (mock.requests.pop(), mock.requests, mock.token) == (("PUT", "/bucket/key"), [], None)
    mock.first = [(200, b"session"), (200, b"worker"), key("instance's", 2999)]
    put(replace(mock.store, access_key=""))
    roles = "/latest/meta-data/iam/security-credentials/"
    asked = ["/latest/api/token", roles, f"{roles}worker", "/bucket/key"]
    assert ([path for _, path in mock.requests], mock.token) == (asked, "instance's")


def test_instances_role_is_sought_only_for_a_store_on_aws(monkeypatch):
    monkeypatch.setattr(aws, "Role", lambda **options: "role")  # so that nothing can be asked
    assert aws.find_role("s3.amazonaws.com", None) is None
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    assert aws.find_role("s3.amazonaws.com", None) == "role"
    assert aws.find_role("s3.amazonaws.com.example", None) is None


def test_roles_key_is_renewed_when_it_expires(mock, monkeypatch):
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{mock.store.url}/role")
    store, tokens = replace(mock.store, access_key=""), []
    mock.first = [(403, b""), key("old", 2000), (200, b""), key("new", 2999)]
    assert_fails(store, "role gave no key", [put])
    for _ in range(3):
        put(store)
        tokens.append(mock.token)
    assert tokens == ["old", "new", "new"]


def test_spool_that_takes_no_file_is_the_stores_fault(mock, tmp_path):
    assert_fails(
        replace(mock.store, spool=f"{tmp_path}/absent"), "could not be written", CALLS[1:2]
    )


def test_download_that_is_cut_short_is_an_error(mock):
    mock.body, mock.withheld = b"half", 4
    with pytest.raises(StoreUnavailable):
        mock.store.read("key")
    with mock.store.reader("key") as stream, pytest.raises(StoreUnavailable):
        stream.read()


def test_server_that_is_not_s3_is_named_as_such(mock):
    mock.body = b"Welcome"
    assert_fails(mock.store, "did not answer as S3", [S3Store.check])


def test_stopped_server_is_unreachable():
    assert_fails(
        S3Store(f"http://127.0.0.1:{free_port()}", "bucket", "id", "s3cr3t"), "unreachable"
    )


@pytest.mark.parametrize(
    "form", ["127.0.0.1:{}", "http://127.0.0.1:{}/b", "http://u:p@127.0.0.1:{}"]
)
def test_malformed_address_is_refused(mock, form):
    assert_fails(replace(mock.store, url=form.format(mock.server_port)), "address must be")


def test_malformed_bucket_name_is_refused(mock):
    assert_fails(replace(mock.store, bucket="a/b"), "bucket's name")


def test_secret_is_not_shown(mock):
    assert "s3cr3t" not in repr(mock.store)


@pytest.fixture(params=["s3", "minio"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("field", ["access_key", "secret_key"])
def test_wrong_credentials_are_named(server, field):
    assert_fails(replace(server.store("probe"), **{field: "mistaken"}), "credentials")


def test_missing_bucket_is_not_taken_for_a_missing_object(server):
    # SeaweedFS makes a bucket when an administrator writes to it.
    assert_fails(server.store("absent"), "no such bucket", CALLS[2:])


def test_no_parts_of_a_killed_writer_outlast_delete_all(server):
    store = server.fresh_store()
    store.create_bucket()
    client = Minio(f"127.0.0.1:{server.port}", server.access_key, server.secret_key, secure=False)

    def unfinished():
        return {u.object_name for u in client._list_multipart_uploads(store.bucket).uploads}

    for name in ("1/killed", "12/running"):
        client._create_multipart_upload(store.bucket, name, {})
    store.within("1").delete_all()
    assert unfinished() == {"12/running"}


@pytest.mark.parametrize(
    ("host", "reached", "region"),
    [
        ("s3.eu-west-2.amazonaws.com", None, "eu-west-2"),
        ("s3.dualstack.eu-west-2.amazonaws.com", None, "eu-west-2"),
        ("s3-eu-west-2.amazonaws.com", "s3.eu-west-2.amazonaws.com", "eu-west-2"),
        ("s3-fips.us-gov-west-1.amazonaws.com", None, "us-gov-west-1"),
        ("s3.cn-north-1.amazonaws.com.cn", None, "cn-north-1"),
        ("s3.eusc-de-east-1.amazonaws.eu", None, "eusc-de-east-1"),
    ],
)
def test_region_in_an_aws_address_outranks_the_default(host, reached, region):
    client = S3Store(f"https://{host}", "bucket", "id", "s3cr3t")._client()
    signed = urlsplit(client.presigned_get_object("bucket", "key"))  # It sends nothing.
    assert signed.hostname.removeprefix("bucket.") == (reached or host)
    assert f"%2F{region}%2Fs3" in signed.query


def test_deleting_a_missing_key_is_no_error_even_where_the_store_says_so(mock):
    mock.status, mock.body = 404, b"<Error><Code>NoSuchKey</Code></Error>"
    mock.store.delete("key")
    assert mock.requests == [("DELETE", "/bucket/key")]
