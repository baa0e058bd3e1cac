"""Load the seven services on real servers, all on loopback, and print a Markdown table.

    python -m benchmarks.load --servers SERVERS --slide /tmp/bench/10mm2.svs [PART...]

`.ci/servers` fills SERVERS, and `slide.py` builds the slide. Run it on an idle Linux machine with
at least two cores. The exit status is non-zero if a target is missed.
"""

import argparse
import contextlib
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import urllib3
from sqlalchemy import insert, text

from benchmarks.timing import command_cost, over_tree, tree_cpu_s
from pathotyper.cli.worker import SERVICES
from pathotyper.client import Client
from pathotyper.server.db.tables import biopsies
from tests.support.deployments import PROGRAM, Cluster
from tests.support.samples import MPP, drawn_slide
from tests.support.servers import Postgres, RabbitMq, S3Server, free_port

CLIENTS = 16
POLL_SECONDS = 0.25
DEADLINE_SECONDS = 1200
SMALL_PX = 256


class Figure(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool = True


class Bench:
    """Each public method is one part."""

    def __init__(self, cluster: Cluster, server_pids: list[int], options: argparse.Namespace):
        self._cluster, self._server_pids, self._options = cluster, server_pids, options
        self._client = Client(cluster.url, cluster.key)
        self._pool = urllib3.PoolManager(maxsize=CLIENTS, retries=False, timeout=600)
        self._warm_up()

    def crowd(self) -> Iterator[Figure]:
        """Each client posts its share without waiting, and polls meanwhile. All share one key."""
        slides = [self._small(seed) for seed in range(self._options.biopsies)]
        latencies_ms, start = [], time.monotonic()

        def status(biopsy_id: str) -> str:
            state, ms = self._timed(f"/v1/biopsies/{biopsy_id}")
            latencies_ms.append(ms)
            return state["status"]

        def client(share: list[Path]) -> int:
            ids = []
            for slide in share:
                ids.append(self._cluster.post(slide))
                status(ids[0])
            for biopsy_id in ids:
                while status(biopsy_id) in ("queued", "running"):
                    if time.monotonic() > start + DEADLINE_SECONDS:
                        break
                    time.sleep(POLL_SECONDS)
            return [status(biopsy_id) for biopsy_id in ids].count("succeeded")

        with ThreadPoolExecutor(CLIENTS) as pool:
            done = sum(pool.map(client, (slides[n::CLIENTS] for n in range(CLIENTS))))
        what = f"{len(slides)} biopsies of {SMALL_PX} px from {CLIENTS} clients"
        seconds, p95 = time.monotonic() - start, np.percentile(latencies_ms, 95)
        yield Figure(what, f"{done} succeeded in {seconds:.0f} s", "all", done == len(slides))
        what = f"Status calls meanwhile, p95 of {len(latencies_ms):,}"
        yield Figure(what, f"{p95:.0f} ms", "under 100 ms", p95 < 100)

    def upload(self) -> Iterator[Figure]:
        """One multipart post of a small slide, padded with noise that no store can compress."""
        noise, mebibytes = secrets.token_bytes(2**20), round(self._options.upload_gib * 1024)
        fields = {"mpp": str(MPP), "slide": ("a.tif", self._small(0).read_bytes() + b"PADDING")}
        form, kind = urllib3.encode_multipart_formdata(fields)
        head, _, tail = form.rpartition(b"PADDING")
        body = [head, *[noise] * mebibytes, tail]
        headers = {"Content-Type": kind, "Content-Length": str(sum(map(len, body)))}
        api, peak_mb, start = self._cluster.processes["api"].pid, 0.0, time.monotonic()
        with ThreadPoolExecutor(1) as pool:
            post = pool.submit(self._call, "POST", "/v1/biopsies", headers, body=iter(body))
            while not post.done():
                peak_mb = max(
                    peak_mb, over_tree([psutil.Process(api)], lambda p: p.memory_info().rss) / 1e6
                )
                time.sleep(0.05)
        what = (
            f"A post of {self._options.upload_gib:g} GiB: peak resident memory, all API processes"
        )
        measured = f"{peak_mb:.0f} MB, accepted in {time.monotonic() - start:.0f} s"
        self._finish([post.result()["id"]])
        self._client.delete(post.result()["id"])
        yield Figure(what, measured, "under 300 MB", peak_mb < 300)

    def cpu(self) -> Iterator[Figure]:
        """`analyze` with its start-up, against services that are running already."""
        with tempfile.TemporaryDirectory() as out:
            command = PROGRAM, "analyze", self._options.slide, "--out", out, "--workers", 2
            local_s = command_cost(*command).cpu_s
        ours = [psutil.Process(process.pid) for process in self._cluster.processes.values()]
        servers = [psutil.Process(pid) for pid in self._server_pids]
        spent = -np.array([tree_cpu_s(ours), tree_cpu_s(servers)])
        self._finish([self._cluster.post(self._options.slide, mpp=None)])
        spent += [tree_cpu_s(ours), tree_cpu_s(servers)]
        yield Figure(f"CPU of `analyze` on {self._options.slide.stem}", f"{local_s:.1f} s")
        services, everything = (f"{s:.1f} s, {s / local_s - 1:+.0%}" for s in spent.cumsum())
        yield Figure("CPU of the seven services", services, "+25%", spent[0] <= 1.25 * local_s)
        yield Figure("With that of the database, broker and store", everything)

    def scaling(self) -> Iterator[Figure]:
        """The API and the servers are not pinned, so on two cores they take from the workers."""
        cluster, cores, seconds = self._cluster, os.sched_getaffinity(0), []
        for name in SERVICES:
            cluster.stop(name)
        for core in sorted(cores)[:2]:
            names = {f"{service}-{core}": service for service in SERVICES}
            cluster.commands |= {name: ["worker", service] for name, service in names.items()}
            cluster.ports |= {name: free_port() for name in names}
            os.sched_setaffinity(0, {core})  # the workers inherit it
            cluster.start(*names)
            os.sched_setaffinity(0, cores)
            self._warm_up()
            start = time.monotonic()
            self._finish([cluster.post(self._options.slide, mpp=None) for _ in range(2)])
            seconds.append(time.monotonic() - start)
        one, two = seconds
        what = (
            f"Two biopsies of {self._options.slide.stem}: one set of workers, then two, a core each"
        )
        measured = f"{one:.0f} s, then {two:.0f} s: {one / two:.2f} times"
        yield Figure(what, measured, "1.6 times", one / two >= 1.6)

    def paging(self) -> Iterator[Figure]:
        """The rows are written straight to the database. Every page of 100 is then fetched."""
        key, count = self._cluster.new_key(study="large"), self._options.rows
        with self._cluster.records.database.writing() as connection:
            connection.execute(insert(biopsies), list(map(_row, range(count))))
            connection.execute(text("ANALYZE biopsies"))
        latencies_ms, listed = [], {}
        for search in ("", "status=failed", "subject=s7", "site=c3&visit=v1&pathotype=diffuse"):
            query, listed[search] = search, 0
            for _ in range(count):
                page, ms = self._timed(f"/v1/biopsies?{query}", key)
                latencies_ms.append(ms)
                listed[search] += len(page["items"])
                if page["next_cursor"] is None:
                    break
                query = f"{search}&cursor={page['next_cursor']}"
        p95 = np.percentile(latencies_ms, 95)
        what = f"A page of a list of {listed['']:,} biopsies, p95 of {len(latencies_ms):,}"
        measured = f"{p95:.0f} ms; the slowest, {max(latencies_ms):.0f} ms"
        yield Figure(what, measured, "under 100 ms", p95 < 100 and listed[""] == count)

    def _warm_up(self) -> None:
        """Enough tasks that every worker has loaded its models."""
        self._finish([self._cluster.post(self._small(seed)) for seed in range(6)])

    def _small(self, seed: int) -> Path:
        return drawn_slide(self._cluster.folder / f"{seed}.tif", seed, SMALL_PX)

    def _finish(self, ids: list[str]) -> None:
        for biopsy_id in ids:
            if (state := self._cluster.ended(biopsy_id))["status"] != "succeeded":
                raise SystemExit(f"A biopsy failed: {state['error']}")

    def _timed(self, path: str, key: str | None = None) -> tuple[dict, float]:
        start = time.perf_counter()
        return self._call("GET", path, key=key), 1000 * (time.perf_counter() - start)

    def _call(self, method: str, path: str, headers=None, key=None, **options) -> dict:
        headers = {"Authorization": f"Bearer {key or self._cluster.key}"} | (headers or {})
        response = self._pool.request(method, self._cluster.url + path, headers=headers, **options)
        if response.status >= 300:
            raise SystemExit(f"{method} {path}: {response.data.decode()}")
        return response.json()


PARTS = ("crowd", "upload", "cpu", "scaling", "paging")


def _row(n: int) -> dict[str, object]:
    fields = {"subject": f"s{n // 4}", "visit": f"v{n % 4}", "site": f"c{n % 7}"}
    outcome = {"status": "succeeded" if n % 100 else "failed"}
    outcome["pathotype"] = "diffuse" if n % 3 else "lymphoid"
    created_at = datetime.now(UTC) - timedelta(minutes=n)
    return {
        "id": secrets.token_hex(16),
        "study": "large",
        "created_at": created_at,
        **fields,
        **outcome,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--servers", type=Path, required=True)
    parser.add_argument("--slide", type=Path, required=True)
    parser.add_argument("--biopsies", type=int, default=200)
    parser.add_argument("--upload-gib", type=float, default=2)
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS) or not options.slide.is_file():
        parser.error("there is no such part, or no such slide")
    missed = False
    with contextlib.ExitStack() as stack:
        kinds = Postgres, RabbitMq, S3Server
        servers = [stack.enter_context(kind(options.servers)) for kind in kinds]
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        cluster = stack.enter_context(Cluster(folder, *servers))
        bench = Bench(cluster, [server.pid for server in servers], options)
        print("| Load | Measured | Target |\n| --- | --- | --- |")
        for part in (part for part in PARTS if part in (options.parts or PARTS)):
            for what, measured, target, met in getattr(bench, part)():
                print(f"| {what} | {measured} | {target}{'' if met else ': missed'} |", flush=True)
                missed |= not met
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
