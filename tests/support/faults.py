"""A store that fails on request, in a worker and in its task processes alike."""

import errno
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from pathotyper.core.store import FolderStore
from pathotyper.core.store.folder import reported
from pathotyper.errors import StoreUnavailable


@dataclass(frozen=True)
class FaultyStore(FolderStore):
    """While `switch` holds a fault's name and an artefact's, writing that artefact goes wrong."""

    switch: Path = Path()

    def check(self):
        if self.switch.read_text().startswith("down"):
            raise StoreUnavailable("The store is unreachable.")

    def writer(self, key):
        fault, _, artefact = self.switch.read_text().partition(" ")
        if fault and artefact in key:
            self.switch.with_name("struck").touch()
            if fault == "full":
                with reported("written"):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if fault == "down":
                self.check()
            if fault == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            if fault == "bug":
                raise ValueError("PatientName=Doe")
            deadline = time.monotonic() + 300
            while self.switch.read_text() and time.monotonic() < deadline:
                time.sleep(0.02)
        return super().writer(key)
