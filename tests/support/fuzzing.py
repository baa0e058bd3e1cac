"""Damaging slides at random, and reading each in a child process with a cap on memory and time.

`python -m tests.support.fuzzing CASES FILE...` prints what became of each kind of damage.
"""

import os
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import numpy as np

from pathotyper.analysis import SlideInput
from pathotyper.errors import SlideRejected
from pathotyper.geometry import Box, Grid
from pathotyper.models.assays import load_assay
from pathotyper.slides import open_slide, slide_files, unpack_slide
from pathotyper.stages.tiling.survey import survey_slide
from pathotyper.stages.tiling.view import fitting_mpp

_ASSAY = load_assay("synovium")
_CAP_BYTES, _CAP_CPU_SECONDS = 2 * 2**30, 20
_OUTCOMES = ["right", "refused", "reported", "other size", "other pixels", "traceback", "memory"]


def damaged(data, kind, random):
    data, at = bytearray(data), random.integers(len(data))
    if kind == "cut":
        return data[:at]
    if kind == "hole":  # as a download or a failing disk leaves it
        data[at : at + 4096] = bytes(len(data[at : at + 4096]))
        return data
    # Headers and directories lie at either end.
    limits = (-600, 600) if kind == "header" else (0, len(data))
    for place in random.integers(*limits, random.integers(1, 4)):
        data[place % len(data)] = random.choice([0, 255, random.integers(256)])
    return data


def read(path):
    """Each scene's extent, all of its finest level, and where that is unreadable."""
    if path.suffix == ".zip":
        path = unpack_slide(path, Path(tempfile.mkdtemp(dir=path.parent)))
    with open_slide(path, 0.5) as slide:
        survey_slide(slide, SlideInput(sha256="0" * 64), Grid(0.5, 1024, 48), _ASSAY)
        for scene in slide.scenes:
            scene.read_channels(Box(0, 0, 64, 64), 0.5, [0])
            mpp = fitting_mpp(scene.extent, 5000)
            yield scene.extent, *scene.read(scene.extent.box_at(mpp), mpp)


def judged(path, expected):
    try:
        found = list(read(path))
    except SlideRejected as error:
        return "traceback" if "\n" in str(error) else "refused"
    except MemoryError:
        return "memory"
    except Exception:
        traceback.print_exc()
        return "traceback"
    if [scene[0] for scene in found] != [scene[0] for scene in expected]:
        return "other size"
    for (extent, pixels, lost), (_, right, _) in zip(found, expected, strict=True):
        differs = pixels != right
        for box in lost:
            differs[box.slices_in(extent.box_at(0.5))] = False
        if differs.any():
            return "other pixels"
    return "reported" if any(lost for *_, lost in found) else "right"


def judged_in_child(path, expected):
    if not (child := os.fork()):
        try:
            held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (held + _CAP_BYTES,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (_CAP_CPU_SECONDS,) * 2)
            signal.alarm(20 * _CAP_CPU_SECONDS)
            os._exit(_OUTCOMES.index(judged(path, expected)))
        finally:
            os._exit(_OUTCOMES.index("traceback"))
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return _OUTCOMES[code] if code >= 0 else signal.Signals(-code).name


def fuzz(source, cases):
    """For each case, the kind of damage and its outcome."""
    with tempfile.TemporaryDirectory() as folder:
        parts = {Path(folder, p.relative_to(source.parent)): p for p in slide_files(source)}
        for copy, part in parts.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(part, copy)
        path = Path(folder, source.name)
        expected = list(read(path))
        for case in cases:
            random, kind = np.random.default_rng(case), ("cut", "hole", "header", "bytes")[case % 4]
            copy, part = list(parts.items())[random.integers(len(parts))]
            copy.write_bytes(damaged(part.read_bytes(), kind, random))
            yield kind, judged_in_child(path, expected)
            shutil.copyfile(part, copy)


if __name__ == "__main__":
    for file in map(Path, sys.argv[2:]):
        for (kind, outcome), count in sorted(Counter(fuzz(file, range(int(sys.argv[1])))).items()):
            print(file.name, kind, outcome, count, sep="\t", flush=True)
