import http.client
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pathotyper.client import ApiError, Client, Slide, sending
from pathotyper.client.transport import Transport
from pathotyper.errors import SlideRejected
from pathotyper.slides import slide_sha256
from tests.support.calls import User, picture
from tests.support.servers import HOST
from tests.support.slide_files import PINK, flat, write_dicom, write_mrxs


@pytest.fixture
def user(embedded):
    return User(embedded)


@pytest.fixture
def client(user):
    return Client(user.deployment.url, user.key)


@pytest.fixture
def slide(tmp_path):
    (tmp_path / "a.png").write_bytes(picture())
    return Slide(tmp_path / "a.png", mpp=0.5)


@pytest.fixture
def flaky(embedded):
    """A proxy that spoils the first answer of each kind, after the server has acted."""
    seen = Counter()

    class Proxy(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server = http.client.HTTPConnection(HOST, embedded.port)
            server.request(self.command, self.path, body, dict(self.headers))
            data = (answer := server.getresponse()).read()
            server.close()
            kind = "file" if "/files/" in self.path else (self.command, answer.status)
            seen[kind] += 1
            spoilt = seen[kind] == 1
            if spoilt and kind in (("PATCH", 200), ("POST", 202)):
                return
            self.send_response(503 if spoilt and kind == ("GET", 200) else answer.status)
            for name in ("Content-Type", "Content-Length"):
                self.send_header(name, answer.getheader(name))
            self.end_headers()
            self.wfile.write(data[:10] if spoilt and kind == "file" else data)

        do_GET = do_POST = do_PATCH = relay  # noqa: N815

    with ThreadingHTTPServer((HOST, 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://{HOST}:{proxy.server_port}", seen
        proxy.shutdown()


def test_lost_answers_cost_no_data_and_make_no_twin(user, flaky, slide, tmp_path, monkeypatch):
    monkeypatch.setattr(sending, "CHUNK_BYTES", 2000)
    url, seen = flaky
    client = Client(url, user.key)
    biopsy = client.wait(client.submit(slide).id)
    assert [listed.id for listed in client.biopsies()] == [biopsy.id]
    assert client.report(biopsy.id)["provenance"]["slides"][0]["sha256"] == slide_sha256(slide.path)
    client.download(biopsy.id, tmp_path / "out")
    files = client.versions(biopsy.id)[0].files
    assert {file.name: file.stat().st_size for file in (tmp_path / "out").iterdir()} == files
    assert (seen["PATCH", 409], seen["POST", 202], seen["file"]) == (1, 2, len(files) + 1)

    chunks = seen["PATCH", 200]
    assert client.submit(slide).id == biopsy.id
    assert seen["PATCH", 200] == chunks


@pytest.mark.parametrize(
    "cause",
    [KeyboardInterrupt(), ApiError("Stalled.", 400, "cut_off"), ApiError("From a proxy.", 408)],
)
def test_interrupted_upload_goes_on_where_it_stopped(client, slide, monkeypatch, cause):
    monkeypatch.setattr(sending, "CHUNK_BYTES", 2000)
    offsets, call = [], Transport.call

    def interrupted_once(self, method, path, **options):
        if method == "PATCH":
            offsets.append(int(options["headers"]["Upload-Offset"]))
            if len(offsets) == 2:
                raise cause
        return call(self, method, path, **options)

    monkeypatch.setattr(Transport, "call", interrupted_once)
    with pytest.raises(type(cause)):
        client.submit(slide)
    client.submit(slide)
    assert offsets == [0, 2000, *range(2000, slide.path.stat().st_size, 2000)]


def test_same_call_at_once_gives_one_biopsy(client, slide, monkeypatch):
    monkeypatch.setattr(sending, "CHUNK_BYTES", 2000)
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(lambda _: client.submit(slide).id, range(4)))) == 1


def test_corrected_biopsy_is_known_by_its_old_fields_and_its_new(client, slide):
    biopsy_id = client.submit(slide, subject="0O1").id
    client.correct(biopsy_id, "Typo", subject="001")
    assert {client.submit(slide, subject=s).id for s in ("0O1", "001", "001")} == {biopsy_id}
    with pytest.raises(ApiError, match=f"{biopsy_id}, which differs in its mpp"):
        client.submit(Slide(slide.path, mpp=0.4), subject="001")


def test_another_key_gives_another_biopsy_but_other_fields_alone_do_not(client, slide):
    ids = [client.submit(slide).id]
    with pytest.raises(ApiError, match="differs in its visit"):
        client.submit(slide, visit="2")
    ids.append(client.submit(slide, visit="2", idempotency_key="again").id)
    assert [biopsy.id for biopsy in client.biopsies()] == ids[::-1]
    assert [biopsy.id for biopsy in client.biopsies(visit="2")] == [ids[1]]


def test_slides_of_several_files_are_zipped_without_their_names(client, user, tmp_path):
    mirax = write_mrxs(tmp_path / "Jane Doe.mrxs", {(1, 1): flat(PINK, 64, 64)})
    (series := tmp_path / "series").mkdir()
    for side in (64, 32):
        write_dicom(series / f"Jane Doe {side}.dcm", flat(PINK, side, side), 32 / side)
    biopsy = client.wait(client.submit(Slide(mirax, 0.5), series).id)
    sent = [slide["sha256"] for slide in client.report(biopsy.id)["provenance"]["slides"]]
    assert sent == [slide_sha256(mirax), slide_sha256(series)]
    stored = user.deployment.records.store.within(f"biopsies/{biopsy.id}/slides")
    assert b"Jane" not in stored.read("0") + stored.read("1")

    shutil.rmtree(mirax.with_suffix(""))
    with pytest.raises(ApiError, match="MRXS"):
        client.submit(Slide(mirax, 0.5))


def test_refusal_carries_the_servers_words(client, slide, tmp_path):
    with pytest.raises(ApiError, match="no pixel size") as refusal:
        client.submit(slide.path)
    assert (refusal.value.status, refusal.value.code) == (422, "slide_rejected")
    with pytest.raises(SlideRejected, match="no such file"):
        client.submit(tmp_path / "absent.svs")


def test_biopsy_is_corrected_reanalysed_and_deleted(client, slide):
    biopsy_id = client.wait(client.submit(slide, subject="a", visit="1").id).id
    corrected = client.correct(biopsy_id, "Typo", visit=None)
    assert (corrected.subject, corrected.visit) == ("a", None)
    client.wait(biopsy_id)
    client.wait(client.reanalyse(biopsy_id, "New models").id)
    assert [v.reason for v in client.versions(biopsy_id)] == [
        None,
        "Correction: Typo",
        "New models",
    ]
    with pytest.raises(ApiError, match="already succeeded"):
        client.cancel(biopsy_id)
    client.delete(biopsy_id)
    assert not list(client.biopsies())


def test_visit_zero_is_kept(client, slide):
    assert client.submit(slide, visit=0).visit == "0"
