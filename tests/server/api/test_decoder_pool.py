import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pathotyper.errors import SlideRejected
from pathotyper.server.api.decoder_pool import DecoderPool
from tests.support import decoders
from tests.support.samples import until

FILE = Path(__file__)


@pytest.fixture(scope="module")
def upload_decoders():
    return DecoderPool(seconds=3)


def test_one_other_process_serves_one_file_after_another(upload_decoders):
    first, second = (upload_decoders.run(decoders.process_id, FILE) for _ in range(2))
    assert first == second != os.getpid()


@pytest.mark.parametrize("decoder", [decoders.crash, decoders.hang])
def test_decoder_that_dies_or_hangs_refuses_one_file_only(upload_decoders, decoder):
    before = upload_decoders.run(decoders.process_id, FILE)
    with pytest.raises(SlideRejected, match="crashed or stalled"):
        upload_decoders.run(decoder, FILE)
    assert upload_decoders.run(decoders.process_id, FILE) != before


def test_file_that_hangs_does_not_hold_up_the_next(tmp_path):
    upload_decoders, begun = DecoderPool(seconds=600), tmp_path / "begun"
    begun.touch()
    with ThreadPoolExecutor() as pool:
        hung = pool.submit(upload_decoders.run, decoders.sign_and_hang, begun)
        pid = int(until(begun.read_text))
        try:
            assert upload_decoders.run(decoders.process_id, FILE) != pid
            assert not hung.done()
        finally:
            os.kill(pid, signal.SIGKILL)


def test_nothing_that_a_decoder_says_gets_out(capfd):
    with pytest.raises(SlideRejected, match="ValueError") as refusal:
        DecoderPool(seconds=60).run(decoders.gossip, FILE)
    assert "Jane" not in f"{refusal.value}{capfd.readouterr()}"


def test_process_that_is_killed_while_idle_costs_no_file(upload_decoders):
    killed = upload_decoders.run(decoders.process_id, FILE)
    os.kill(killed, signal.SIGKILL)
    assert upload_decoders.run(decoders.process_id, FILE) != killed
