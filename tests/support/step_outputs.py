"""What each step gives for a few fixed slides, as digests that any processor reproduces.

A digest is a tally of words or a norm of numbers, with a tolerance. The networks run in single
precision, because processors differ in how they compute in eight bits.

To renew the record, run `python -m tests.support.step_outputs`.
"""

import dataclasses
import hashlib
import json
import math
import os
import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import shapely
from PIL import Image
from pydantic import BaseModel

from pathotyper.analysis import Biopsy
from pathotyper.analysis.inputs import BiopsyRequest, SlideRequest
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.analysis.steps import CONTRACTS, input_steps
from pathotyper.core.store import FolderStore
from pathotyper.local.run import Run
from pathotyper.models.assays import Assay, Step, shipped_assays
from pathotyper.models.assays.loading import with_steps
from pathotyper.models.assays.panel import parse_panel
from pathotyper.models.bundles import open_bundle
from pathotyper.models.bundles.selection import STARTERS
from pathotyper.stages.execution import execute
from tests.support.fluorescence import PANEL, draw_glowing
from tests.support.marrow import cellular, with_fat, write_embedding_bundle
from tests.support.released import RELEASED, install_release

RECORD = Path(__file__).with_name("step_outputs.jsonl")
RENEW = "python -m tests.support.step_outputs"
_TOLERANCE = 1e-3
_NOT_RESULTS = ("format", "provenance", "limitations", "reasons", "next_step", "message")


def observe(data, release, folder):
    """Return, by name, each step's or starter's `method` and the digests of its `output`."""
    seen = {}
    for starter in sorted(path.parent for path in STARTERS.glob("*/manifest.json")):
        bundle = open_bundle(starter)
        output = {"sha256": bundle.sha256}
        seen[f"starter {starter.name}"] = {"method": bundle.manifest.version, "output": output}
    for case, (slide, protocol, recipe) in _cases(data, release, folder).items():
        request = BiopsyRequest(case, Biopsy(), (SlideRequest(slide, 0.5, None),))
        workspace = protocol.workspace(
            request, protocol.freeze(request), FolderStore(folder / case)
        )
        for step, output in _run(workspace).items():
            method = _method(step, workspace.analysis) | recipe
            seen[f"{step} of {case}"] = {"method": method, "output": output}
    return seen


def read_record():
    lines = RECORD.read_text("utf-8").splitlines() if RECORD.exists() else []
    return dict(map(json.loads, lines))


def unseen_changes(seen, record):
    """Return a line for each output that has changed, although its method claims to be the same."""
    lines = []
    for name in (name for name in seen if name in record):
        new, old = seen[name]["output"], record[name]["output"]
        changed = [key for key in old | new if not _same(old.get(key, "-"), new.get(key, "-"))]
        if changed and seen[name]["method"] == record[name]["method"]:
            key = changed[0]
            lines.append(f"{name}: {key} was {old.get(key, '-')} and is {new.get(key, '-')}")
    return lines


def _same(old, new):
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=_TOLERANCE, abs_tol=1e-5)
    return old == new


def _cases(data, release, folder):
    """Return today's defaults, and what studies that the first release pinned go on using."""
    old = release / "pathotyper/bundles/starters"
    pinned = {case["pin"]["assay"]["name"]: case["pin"]["assay"] for case in RELEASED.values()}

    def protocol(assay, starters, *own, **options):
        recipe = assay
        if starters is old:
            recipe = with_steps(Assay.model_validate(pinned[assay]))
        wanted = pinned[assay]["models"].values()
        bundles = [_in_floats(starters / name, folder) for name in wanted if name != "optional"]
        hashes = [open_bundle(bundle).sha256 for bundle in bundles]
        return choose_protocol(recipe, [*bundles, *own], hashes, device="cpu", **options)

    synovium = _with_an_aggregate(data / "synovium/example_image.jpg", folder / "synovium.png")
    Image.fromarray(with_fat(cellular(400), 200)).save(marrow := folder / "marrow.png")
    draw_glowing(glowing := folder / "glowing.tif")
    embedding = write_embedding_bundle(folder / "embedding")
    recipe = {"recipe": hashlib.sha256(shipped_assays()["synovium"].read_bytes()).hexdigest()[:12]}
    small = {"min_cells": 10, "block_px": 512}
    return {
        "synovium": (synovium, protocol("synovium", STARTERS, **small), recipe),
        "pinned synovium": (synovium, protocol("synovium", old, all_features=True, **small), {}),
        "pinned marrow": (marrow, protocol("marrow", old, embedding), {}),
        "pinned fluorescence": (
            glowing,
            protocol("immunofluorescence", old, panel=parse_panel(PANEL)),
            {},
        ),
    }


def _in_floats(bundle, folder):
    copy = shutil.copytree(bundle, Path(tempfile.mkdtemp(dir=folder), "bundle"))
    manifest = json.loads((copy / "manifest.json").read_bytes())
    manifest |= {name: None for name in manifest if name.endswith("int8_sha256")}
    (copy / "manifest.json").write_text(json.dumps(manifest))
    return copy


def _with_an_aggregate(field, path):
    """Write part of a field of synovium as two fragments, with lymphocytes drawn onto one."""
    pixels = np.array(Image.open(field).convert("RGB"))[:640, :768]
    for row, column in np.ndindex(17, 17):
        if math.hypot(row - 8, column - 8) < 8:
            centre = (60 + 17 * column + 8 * (row % 2), 60 + 15 * row)
            cv2.circle(pixels, centre, 6, (70, 35, 115), cv2.FILLED, cv2.LINE_AA)
    pixels[:, 470:570] = 245
    Image.fromarray(pixels).save(path)
    return path


def _run(workspace):
    run, artefacts = Run(workspace), {}
    while task := run.take():
        execute(task, workspace)
        for kind, name in CONTRACTS[task.step].writes.items():
            for block in task.blocks or (None,):
                loaded = workspace.load(kind, task.slide, block)
                artefacts.setdefault(task.step, []).extend(_leaves(name, loaded))
        run.finish(task)
    files = workspace.store.root / workspace.report_folder
    report = json.loads((files / "report.json").read_bytes())
    cells = pd.read_parquet(files / "cells.parquet").select_dtypes("number")
    artefacts[Step.REPORT] = [
        *_leaves("report", report, _NOT_RESULTS),
        *_leaves("cells", {name: cells[name].to_numpy(float) for name in cells}),
    ]
    return {step: _digests(leaves) for step, leaves in artefacts.items()}


def _leaves(name, value, left_out=()):
    """Yield each word or array within a value, named without regard to its place in any list."""
    if isinstance(value, BaseModel):
        value = dict(value)
    elif dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if value.keys() == {"names", "values"}:
            value = dict(zip(value["names"], value["values"].T, strict=True))
    if isinstance(value, dict):
        for key in value.keys() - {*left_out}:
            yield from _leaves(f"{name}.{key}", value[key], left_out)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _leaves(name, each, left_out)
    elif isinstance(value, bytes):
        yield name, shapely.from_wkb(value).area if name.endswith("wkb") else len(value)
    elif not (name.endswith("sha256") or (isinstance(value, str) and value.endswith("."))):
        yield name, value


def _digests(leaves):
    groups = {}
    for name, value in leaves:
        groups.setdefault(name, []).append(value)
    digests = {}
    for name, values in sorted(groups.items()):
        words = sorted(str(value) for value in values if isinstance(value, str | bool | None))
        arrays = [np.ravel(v) for v in values if not isinstance(v, str | bool | None)]
        if words:
            digests[f"{name} words"] = " ".join(
                f"{words.count(w)} {w}" for w in dict.fromkeys(words)
            )
        if arrays:
            numbers = np.concatenate(arrays).astype(float)
            finite = numbers[np.isfinite(numbers)]
            # A norm cannot cancel to nothing, and it sees how a total is shared out.
            digests[name] = float(f"{math.sqrt(np.square(finite).sum()):.6g}")
    return digests


def _method(step, analysis):
    """Return the versions of a step and of all before it, and the bundles that they use."""
    before = [_method(read, analysis) for read in input_steps(step, analysis.assay.steps)]
    given = str(CONTRACTS[step].parameters(analysis))
    bundles = analysis.bundle_hashes.items()
    own = {f"{kind} bundle": h[:12] for kind, h in bundles if h in given or step is Step.REPORT}
    merged = {name: value for method in before for name, value in method.items()}
    return merged | own | {step.value: CONTRACTS[step].version}


def main():
    data = os.environ.get("PATHOTYPER_TEST_DATA") or sys.exit("Set PATHOTYPER_TEST_DATA.")
    with tempfile.TemporaryDirectory() as folder:
        seen = observe(Path(data), install_release(), Path(folder))
    if changes := unseen_changes(seen, read_record()):
        sys.exit("\n".join(["Raise the version of each step or starter first.", *changes]))
    RECORD.write_text("".join(f"{json.dumps(item)}\n" for item in seen.items()), "utf-8")


if __name__ == "__main__":
    main()
