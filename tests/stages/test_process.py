import os
import signal
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from pathotyper.analysis import Task
from pathotyper.errors import PathotyperError, TaskCrashed
from pathotyper.models.assays import Step
from pathotyper.stages.process import TaskProcess
from tests.support.stained import tissue, workspace_of, write_tiff


@dataclass
class Crashing:
    """Kills the process that receives it, as a decoder might, until it has done so `times`."""

    workspace: object
    tally: Path
    times: int

    def __reduce__(self):
        return arrive, (self.workspace, self.tally, self.times)


def arrive(workspace, tally, times):
    if len(list(tally.iterdir())) < times:
        (tally / str(os.getpid())).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return workspace


@pytest.fixture
def process():
    process = TaskProcess()
    yield process
    process.close()


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "tally").mkdir()
    return workspace_of(write_tiff(tmp_path / "slide.tif", tissue(64, 64)), tmp_path / "store")


def test_a_crash_costs_one_try_of_one_task(process, workspace, tmp_path):
    process.run(Task(Step.SURVEY), Crashing(workspace, tmp_path / "tally", times=1))
    assert len(list((tmp_path / "tally").iterdir())) == 1
    assert workspace.survey(0).stain == "H&E"


def test_a_task_that_always_crashes_fails_and_the_next_one_runs(process, workspace, tmp_path):
    with pytest.raises(TaskCrashed, match=r"survey.*Memory seems to have run out"):
        process.run(Task(Step.SURVEY), Crashing(workspace, tmp_path / "tally", times=99))
    process.run(Task(Step.SURVEY), workspace)
    assert workspace.survey(0).blocks


def own_pid(progress):
    progress("starting", 0.0)
    progress("ending", 1.0)
    return os.getpid()


def test_progress_is_heard_in_order(process):
    heard = []
    assert process.call("test", own_pid, lambda *said: heard.append(said)) != os.getpid()
    assert heard == [("starting", 0.0), ("ending", 1.0)]


def test_a_listener_that_raises_stops_the_work(process):
    def cancel(stage, share_done):
        raise KeyError

    first = process.call("test", own_pid, print)
    with pytest.raises(KeyError):
        process.call("test", own_pid, cancel)
    assert not psutil.pid_exists(first)


def test_a_process_that_was_killed_while_idle_is_given_the_workspace_again(process, workspace):
    process.run(Task(Step.SURVEY), workspace)
    os.kill(process.call("test", own_pid, print), signal.SIGKILL)
    process.run(Task(Step.SURVEY), workspace)
    assert workspace.survey(0).blocks


def test_a_bug_is_reported_in_one_line(process, workspace):
    with pytest.raises(PathotyperError, match="survey step failed") as caught:
        process.run(Task(Step.SURVEY, slide=7), workspace)
    assert "\n" not in str(caught.value)


def hoard_with_numpy(progress):
    import numpy as np

    np.ones(2**50, np.uint8)


def hoard_with_opencv(progress):
    import cv2
    import numpy as np

    cv2.resize(np.ones((2, 2), np.uint8), (2**25, 2**25))


def hoard_with_onnx_runtime(progress):
    import numpy as np
    import onnx.parser

    from pathotyper.models.bundles.sessions import _open

    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> g (int64[1] n) => (float[m] y) '
        "{ y = ConstantOfShape(n) }"
    )
    _open(model.SerializeToString(), ["CPUExecutionProvider"]).run(None, {"n": np.array([2**48])})


@pytest.mark.parametrize("hoard", [hoard_with_numpy, hoard_with_opencv, hoard_with_onnx_runtime])
def test_running_out_of_memory_in_any_library_is_one_line_with_the_remedy(process, hoard, capfd):
    with pytest.raises(PathotyperError, match=r"^The test step ran out of memory.*--workers\.$"):
        process.call("test", hoard, print)
    assert not capfd.readouterr().err
