"""An imitation of NVIDIA's driver and of ONNX Runtime's CUDA provider, which computes on the CPU.

As with CUDA, an error spoils the process that met it.
"""

import ctypes
import json
import os
from pathlib import Path
from types import SimpleNamespace

CUDA = "CUDAExecutionProvider"
T4, V100 = ("Tesla T4", 8 * 2**30, (7, 5)), ("Tesla V100", 16 * 2**30, (7, 0))


class ImitatedGpus:
    """They exist for the processes that have `folder` on their Python path."""

    def __init__(self, folder, *cards):
        self.folder = folder
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(
            f"import runpy\nrunpy.run_path({__file__!r})['imitate']({str(folder)!r}, {cards!r})"
        )
        (info := folder / "onnxruntime_gpu-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.0\n")
        paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
        self.environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}

    def fail(self, how):
        """`once` in the next batch of the cell network, or `always`."""
        (self.folder / how).touch()

    def runs(self):
        lines = (self.folder / "runs").read_text().splitlines()
        return [SimpleNamespace(**json.loads(line)) for line in lines]


def imitate(folder, cards):
    real = ctypes.CDLL

    class Library(real):
        def __new__(cls, name, *arguments, **options):
            return _driver(cards) if name == "libcuda.so.1" else real(name, *arguments, **options)

    ctypes.CDLL = Library
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.get_available_providers = lambda: [CUDA, "CPUExecutionProvider"]
    onnxruntime.preload_dlls = lambda: None
    onnxruntime.InferenceSession = _session(onnxruntime.InferenceSession, Path(folder), cards)


def _driver(cards):
    def put(place, value):
        getattr(place, "contents", place).value = value
        return 0

    return SimpleNamespace(
        cuInit=lambda flags: 0,
        cuDeviceGetCount=lambda count: put(count, len(cards)),
        cuDeviceGet=put,
        cuDeviceGetName=lambda name, room, device: put(name, cards[device.value][0].encode()),
        cuDeviceTotalMem_v2=lambda size, device: put(size, cards[device.value][1]),
        cuDeviceGetAttribute=lambda to, which, device: put(to, cards[device.value][2][which - 75]),
    )


def _session(real, folder, cards):
    import numpy as np
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail

    class Session(real):
        spoilt = False

        def __init__(self, model, options, providers):
            super().__init__(model, options, ["CPUExecutionProvider"])
            self.cuda = providers[0][1] if providers[0][0] == CUDA else None
            self.size = len(model)

        def get_providers(self):
            return [CUDA] * bool(self.cuda) + super().get_providers()

        def run(self, names, feed):
            if self.cuda is None:
                return super().run(names, feed)
            ((name, batch),) = feed.items()
            Session.spoilt |= (folder / "always").exists() or (batch.ndim == 5 and _take(folder))
            run = {"pid": os.getpid(), "model": self.size, "shape": batch.shape, **self.cuda}
            with (folder / "runs").open("a") as log:
                log.write(
                    json.dumps(run | {"failed": Session.spoilt, "blank": not batch.any()}) + "\n"
                )
            if cards[self.cuda["device_id"]][2] < (7, 5):
                raise Fail("CUBLAS failure 8: the function requires an absent feature")
            if Session.spoilt:
                raise Fail("CUDA failure 700: an illegal memory access was encountered")
            # To save time, the blank images at the end get NaN, which no result may show.
            used = 1 + np.flatnonzero(batch.reshape(len(batch), -1).any(axis=1)).max(initial=0)
            return [
                np.concatenate([each, np.full((len(batch) - used, *each.shape[1:]), np.nan, "f")])
                for each in super().run(names, {name: batch[:used]})
            ]

    return Session


def _take(folder):
    try:
        (folder / "once").unlink()
    except FileNotFoundError:
        return False
    return True
