"""A drawn slide that is quick to analyse, and what `analyze` makes of it."""

import functools
import json
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pathotyper.analysis.inputs import collect_biopsies
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.local.batch import analyze_biopsies
from pathotyper.server.studies.studies import repin_study
from tests.support.stained import write_tiff

MPP = 0.5
SMALL = {"block_px": 256, "min_cells": 10}
"""The options under which a drawn slide has many tasks, and a call."""


def drawn_slide(path, seed=0, side_px=640):
    """Nuclei in mottled cytoplasm, as a tiled TIFF that states no pixel size."""
    rng = np.random.default_rng(seed)
    mottle = cv2.GaussianBlur(rng.normal(0, 70, (side_px, side_px)), (0, 0), 2)
    image = (226, 160, 200) + mottle[..., None] * (0.6, 1.4, 0.9)
    for centre in rng.integers(0, side_px, (side_px**2 // 900, 2)).tolist():
        axes = rng.integers(5, 9, 2).tolist()
        cv2.ellipse(image, centre, axes, rng.uniform(0, 180), 0, 360, (85, 45, 130), cv2.FILLED)
    image = cv2.GaussianBlur(image, (0, 0), 0.8) + rng.normal(0, 5, image.shape)
    return write_tiff(path, image.clip(0, 255).astype(np.uint8))


def result(report_json, cells_parquet):
    """What must be the same however a slide was analysed."""
    report = json.loads(report_json)
    del report["biopsy"], report["version"], report["supersedes"]
    report["provenance"]["settings"].pop("pdf", None)
    assert report["cells"]["total"] > 0
    return report, pq.read_table(pa.BufferReader(cells_parquet)).to_pydict()


def analyzed(path, mpp=MPP, **options):
    requests = collect_biopsies([path], mpp=mpp, roi=None, exclude=None)
    with tempfile.TemporaryDirectory() as out:
        (outcome,) = analyze_biopsies(requests, choose_protocol(**options), Path(out), workers=1)
        return result(
            *((outcome.folder / f).read_bytes() for f in ("report.json", "cells.parquet"))
        )


@functools.cache
def undisturbed():
    """The result for `drawn_slide` with its defaults, under `SMALL`."""
    with tempfile.TemporaryDirectory() as folder:
        return analyzed(drawn_slide(Path(folder, "slide.tif")), **SMALL)


def until(condition, seconds=180, pause=0.02):
    """Poll, and return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} did not come true in {seconds} s"
        time.sleep(pause)
    return value


def small_block_key(deployment):
    """An admin's key to a study that is pinned to `SMALL`."""
    key = deployment.new_key(study="small-blocks")
    repin_study(deployment.records, "small-blocks", "Many tasks from a small slide", **SMALL)
    return key
