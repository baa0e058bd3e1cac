import queue
import threading
import time
from contextlib import contextmanager

DEADLINE_S = 60


@contextmanager
def consuming(broker, then=lambda task_id: None, threads=1, service="nuclei"):
    """Run consumers, and give a queue of the ids that they start on."""
    seen, stop = queue.Queue(), threading.Event()

    def handle(task_id):
        seen.put(task_id)
        then(task_id)

    consumers = [
        threading.Thread(target=broker.consume, args=(service, handle, stop), daemon=True)
        for _ in range(threads)
    ]
    for consumer in consumers:
        consumer.start()
    seen.stop = stop
    try:
        yield seen
    finally:
        stop.set()
        for consumer in consumers:
            consumer.join(DEADLINE_S)
            assert not consumer.is_alive()


def take(seen, count):
    return [seen.get(timeout=DEADLINE_S) for _ in range(count)]


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
