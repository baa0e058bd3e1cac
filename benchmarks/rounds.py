"""Time the labelling rounds through REST, on an embedded server, and print a Markdown table.

    python -m benchmarks.rounds --data DATA [--cells 1000000]

One real field is analysed. Its stored nuclei and features are then repeated, with a little noise,
to fill 20 biopsies, and the starter model's calls stand in for the pathologist. Run it on an idle
machine with two cores. The exit status is non-zero if a target is missed.
"""

import argparse
import itertools
import math
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from scipy.spatial import KDTree

from benchmarks.fields import FIELD_MPP, add_data_option, field_paths
from pathotyper.analysis import SceneSurvey, Workspace
from pathotyper.analysis.cells import Measures, Nuclei, Types
from pathotyper.geometry import Block, Extent, PixelSize
from pathotyper.server.biopsies.analyses import last_basis
from tests.support.calls import User
from tests.support.classroom import Model
from tests.support.deployments import EmbeddedServer

BIOPSIES, ROUNDS, SEEDS = 20, 10, 2000
TYPES = [f"type {number}" for number in range(7)]
MOST_SECONDS, LEAST_CELLS_PER_CORE_SECOND = 3, 460_000
MPP, BLOCK_UM = 0.5, 512
NOISE = 0.1
"""Of each feature's standard deviation."""


def workspace_of(user: User, path: str) -> Workspace:
    records, biopsy_id = user.deployment.records, path.rpartition("/")[2]
    with records.database.reading() as connection:
        return last_basis(connection, biopsy_id).objects(records, biopsy_id)


def fill_biopsy(
    workspace: Workspace, nuclei: Nuclei, measures: Measures, count: int, rng: np.random.Generator
) -> None:
    """Replace what a blank slide's analysis stored with `count` blocks, each of four fields."""

    def repeated(values: np.ndarray) -> np.ndarray:
        tiled = np.tile(values, (4, 1))
        noise = rng.standard_normal(tiled.shape, np.float32) * np.nanstd(values, axis=0)
        return (tiled + NOISE * noise).astype(values.dtype)

    side = math.ceil(math.sqrt(count))
    blocks = tuple(Block(0, *divmod(number, side)) for number in range(count))
    extent = Extent(*[round(side * BLOCK_UM / MPP)] * 2, PixelSize(MPP, MPP))
    scenes = (SceneSurvey(extent=extent, blocks=blocks),)
    workspace.save(workspace.survey(0).model_copy(update={"scenes": scenes, "stain": "H&E"}), 0)
    quarters_um = np.array(list(itertools.product((0, BLOCK_UM / 2), repeat=2)))[:, None]
    for block in blocks:
        corners_um = quarters_um + np.array([block.column, block.row]) * BLOCK_UM
        copies = replace(
            nuclei,
            centres_um=(nuclei.centres_um + corners_um).reshape(-1, 2),
            vertices_um=(nuclei.vertices_um + corners_um).reshape(-1, 2),
            offsets=np.cumsum([0, *np.tile(np.diff(nuclei.offsets), 4)]),
            activations=repeated(nuclei.activations),
            tissue=np.tile(nuclei.tissue, 4),
        )
        workspace.save(copies, 0, block)
        workspace.save(replace(measures, values=repeated(measures.values)), 0, block)


def cpu_seconds(pid: int) -> float:
    server = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:2]) for each in (server, *server.children(recursive=True)))


def measure(server: EmbeddedServer, field: Path, wanted_cells: int) -> bool:
    user, rng = User(server), np.random.default_rng(0)
    real = workspace_of(user, path := user.reported(field.read_bytes(), mpp=str(FIELD_MPP)))
    nuclei, measures, types = (real.load(k, 0, Block(0, 0, 0)) for k in (Nuclei, Measures, Types))
    user.call("DELETE", path)
    count, seeds = math.ceil(wanted_cells / BIOPSIES / (4 * len(nuclei))), []
    for path in [user.accepted(subject=str(number)) for number in range(BIOPSIES)]:
        user.ended(path)
        fill_biopsy(workspace_of(user, path), nuclei, measures, count, rng)
        scene = {"biopsy": path.rpartition("/")[2], "slide": 0, "scene": 0}
        picked = rng.permutation(nuclei.centres_um)[: SEEDS // BIOPSIES] / MPP
        seeds += [scene | {"x": x, "y": y} for x, y in picked.tolist()]

    tree, is_large = (
        KDTree(nuclei.centres_um),
        measures.values[:, 0] > np.median(measures.values[:, 0]),
    )

    def type_of(cell: dict) -> str:
        """The starter's four types, split by size, so that there are as many as the study has."""
        row = tree.query(np.array([cell["x"], cell["y"]]) * MPP % (BLOCK_UM / 2))[1]
        return TYPES[min(2 * types.called[row] + is_large[row], len(TYPES) - 1)]

    started = time.perf_counter()
    model = Model.new(user, TYPES)
    model.finished()
    first_seconds = time.perf_counter() - started
    model.label(seeds, type_of)
    batch, seconds = model.batch(), []
    cells = sum(scene["cells"] for scene in model.get("/scenes")["items"])
    before = cpu_seconds(server.processes["serve"].pid)
    for _ in range(ROUNDS):
        started = time.perf_counter()
        model.label(batch, type_of, "uncertain")
        batch = model.batch()
        seconds.append(time.perf_counter() - started)
    core_seconds = (cpu_seconds(server.processes["serve"].pid) - before) / ROUNDS

    print(f"{cells:,} cells in {BIOPSIES} biopsies, {len(TYPES)} types, {len(seeds):,} labels\n")
    print("| Measure | Measured | Target |\n| --- | ---: | ---: |")
    print(f"| Submit to next batch, median of {ROUNDS} | {statistics.median(seconds):.2f} s | |")
    print(f"| The slowest | {max(seconds):.2f} s | under {MOST_SECONDS} s |")
    print(f"| The whole server's CPU for a round | {core_seconds:.2f} s | |")
    rate = cells / core_seconds
    print(f"| Cells per core-second, of that | {rate:,.0f} | {LEAST_CELLS_PER_CORE_SECOND:,} |")
    print(f"| The first round, which caches the features | {first_seconds:.1f} s | |")
    return max(seconds) < MOST_SECONDS and rate >= LEAST_CELLS_PER_CORE_SECOND


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add_data_option(parser)
    parser.add_argument("--cells", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, EmbeddedServer(folder) as server:
        met = measure(server, field_paths(options.data)[0], options.cells)
    raise SystemExit(not met)


if __name__ == "__main__":
    main()
