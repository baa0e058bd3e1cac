"""CPU time and peak memory of each service and server, with one worker of each. Linux only.

    PATHOTYPER_TEST_SERVERS=DIR python -m benchmarks.sizing SLIDE

The slide is analysed twice. CPU time is that of the second, when libraries are loaded.
"""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathotyper.server.db.layout import biopsy_folder
from tests.support.deployments import Cluster
from tests.support.samples import until
from tests.support.servers import Postgres, RabbitMq, S3Server


def family(pid: int) -> Iterator[Path]:
    folder = Path(f"/proc/{pid}")
    yield folder
    for listing in folder.glob("task/*/children"):
        with suppress(OSError):
            for child in listing.read_text().split():
                yield from family(int(child))


def usage(pid: int) -> tuple[float, float]:
    """Core-seconds of a process and its descendants, and the sum of their peaks in MiB."""
    ticks = peak_kib = 0
    for folder in family(pid):
        with suppress(OSError, IndexError):
            ticks += sum(map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:15]))
            peak_kib += int((folder / "status").read_text().split("VmHWM:")[1].split()[0])
    return ticks / os.sysconf("SC_CLK_TCK"), peak_kib / 1024


def analyse(cluster: Cluster, slide: Path) -> str:
    biopsy_id = cluster.post(slide, mpp=None)

    def ended() -> bool:
        status = cluster.request("GET", f"/v1/biopsies/{biopsy_id}").json()["status"]
        return status not in ("queued", "running")

    until(ended, seconds=3600, pause=2)
    return biopsy_id


def measure(cluster: Cluster, pids: dict[str, int], slide: Path) -> None:
    analyse(cluster, slide)
    before = {name: usage(pid)[0] for name, pid in pids.items()}
    biopsy_id = analyse(cluster, slide)
    after = {name: usage(pid) for name, pid in pids.items()}
    report = cluster.result(biopsy_id)[0]
    area_mm2, cells = report["tissue_area_mm2"], report["cells"]["total"]
    print(f"{area_mm2:.1f} mm², {cells} cells\n{'':16}core-s/mm²  peak MiB")
    for name, (seconds, peak_mib) in after.items():
        print(f"{name:16}{(seconds - before[name]) / area_mm2:10.2f}{peak_mib:10.0f}")
    store, sizes = cluster.records.store.within(biopsy_folder(biopsy_id)), Counter[str]()
    for key in (keys := store.keys()):
        sizes[key.partition("/")[0].partition("-")[0]] += store.size(key)
    print(f"{len(keys)} objects are kept. In MB/mm²:")
    print(*(f"{name} {size / 1e6 / area_mm2:.1f}" for name, size in sizes.most_common()), sep=", ")


if __name__ == "__main__":
    programs = os.environ["PATHOTYPER_TEST_SERVERS"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Postgres(programs) as postgres,
        RabbitMq(programs) as rabbitmq,
        S3Server(programs) as s3,
        Cluster(scratch, postgres, rabbitmq, s3) as running,
    ):
        servers = {"PostgreSQL": postgres, "RabbitMQ": rabbitmq, "SeaweedFS": s3}
        everything = {name: each.pid for name, each in (running.processes | servers).items()}
        measure(running, everything, Path(sys.argv[1]))
