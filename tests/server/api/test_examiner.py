import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pathotyper.errors import SlideRejected
from pathotyper.server.api.examiner import Examiner
from tests.support import decoders
from tests.support.samples import until

FILE = Path(__file__)


@pytest.fixture(scope="module")
def examiner():
    return Examiner(seconds=3)


def test_one_other_process_serves_one_file_after_another(examiner):
    first, second = (examiner.run(decoders.process_id, FILE) for _ in range(2))
    assert first == second != os.getpid()


@pytest.mark.parametrize("decoder", [decoders.crash, decoders.hang])
def test_decoder_that_dies_or_hangs_refuses_one_file_only(examiner, decoder):
    before = examiner.run(decoders.process_id, FILE)
    with pytest.raises(SlideRejected, match="crashed or stalled"):
        examiner.run(decoder, FILE)
    assert examiner.run(decoders.process_id, FILE) != before


def test_file_that_hangs_does_not_hold_up_the_next(tmp_path):
    examiner, begun = Examiner(seconds=600), tmp_path / "begun"
    begun.touch()
    with ThreadPoolExecutor() as pool:
        hung = pool.submit(examiner.run, decoders.sign_and_hang, begun)
        pid = int(until(begun.read_text))
        try:
            assert examiner.run(decoders.process_id, FILE) != pid
            assert not hung.done()
        finally:
            os.kill(pid, signal.SIGKILL)


def test_nothing_that_a_decoder_says_gets_out(capfd):
    with pytest.raises(SlideRejected, match="ValueError") as refusal:
        Examiner(seconds=60).run(decoders.gossip, FILE)
    assert "Jane" not in f"{refusal.value}{capfd.readouterr()}"


def test_process_that_is_killed_while_idle_costs_no_file(examiner):
    killed = examiner.run(decoders.process_id, FILE)
    os.kill(killed, signal.SIGKILL)
    assert examiner.run(decoders.process_id, FILE) != killed
