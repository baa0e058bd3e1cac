"""Time and peak memory of locking, exporting and verifying a large study. Linux only.

    python -m benchmarks.export [--biopsies 5000]

It analyses one drawn slide on an embedded server, and clones that biopsy's rows and objects. The
exit status is non-zero if a command takes 500 MB or more.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from sqlalchemy import insert, select

from benchmarks.timing import print_table
from pathotyper.server.db import Records, layout, tables
from pathotyper.server.db.audit import note, read_trail
from tests.support.deployments import PROGRAM, EmbeddedServer
from tests.support.samples import drawn_slide

MOST_MB = 500
OWNED = (tables.slides, tables.analyses, tables.versions, tables.file_hashes)


def clone(records: Records, biopsy_id: str, copies: int) -> None:
    """Give each copy its own rows, audit entries and hard links to the original's objects."""
    objects = records.settings.data / "objects"
    actions = [entry.action for entry in read_trail(records, biopsy_id=biopsy_id)]
    with records.database.writing() as connection:
        biopsy = connection.execute(select(tables.biopsies)).one()._asdict()
        owned = {table: connection.execute(select(table)).all() for table in OWNED}
        for number in range(copies):
            copy_id = uuid.uuid4().hex
            fields = {"id": copy_id, "subject": f"S{number // 2}", "visit": f"visit {number % 2}"}
            connection.execute(insert(tables.biopsies), biopsy | fields)
            for table, rows in owned.items():
                own = {"biopsy_id": copy_id} | ({"id": copy_id} if "id" in table.c else {})
                connection.execute(insert(table), [row._asdict() | own for row in rows])
            for action in actions:
                note(connection, biopsy["study"], "benchmark", action, copy_id)
            for part in ("slides", "reports"):
                source, target = (
                    objects / layout.biopsy_folder(each) / part for each in (biopsy_id, copy_id)
                )
                shutil.copytree(source, target, copy_function=os.link)


def cost(*arguments: object) -> tuple[float, float, float]:
    """Return a command's seconds, core-seconds and peak resident MB."""
    start = time.perf_counter()
    process = subprocess.Popen([PROGRAM, "studies", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    cpu_s = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - start, cpu_s, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--biopsies", type=int, default=5000)
    count = parser.parse_args().biopsies
    with tempfile.TemporaryDirectory() as folder, EmbeddedServer(folder, workers=1) as server:
        biopsy_id = server.post(drawn_slide(Path(folder, "slide.tif"), side_px=256))
        assert server.ended(biopsy_id)["status"] == "succeeded"
        server.stop("serve")
        clone(server.records, biopsy_id, count - 1)
        data, out = ("--data", server.settings["data"]), Path(folder, "archive")
        costs = {
            "lock": cost("lock", "trial", "--reason", "Benchmark", *data),
            "export --slides": cost("export", "trial", "--slides", "--out", out, *data),
            "verify": cost("verify", out),
        }
        size_gb = sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e9
    print_table(
        (f"{count:,} biopsies, {size_gb:.1f} GB", "Wall, s", "CPU, s", "Peak MB"),
        ((name, *(f"{figure:.0f}" for figure in figures)) for name, figures in costs.items()),
    )
    raise SystemExit(any(peak_mb >= MOST_MB for *_, peak_mb in costs.values()))


if __name__ == "__main__":
    main()
