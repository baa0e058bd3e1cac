import os
from dataclasses import replace

import pytest

from pathotyper.server.biopsies.versions import open_version
from pathotyper.server.db import open_records
from pathotyper.server.db.biopsies import get_biopsy
from pathotyper.server.db.schema import migrate
from pathotyper.server.settings import ServiceSettings
from pathotyper.server.studies.studies import repin_study
from pathotyper.server.worker.embedded import Embedded
from pathotyper.slides.incoming import examine_slide
from tests.support.faults import FaultyStore
from tests.support.records import new_caller, submit
from tests.support.samples import MPP, SMALL, drawn_slide, result, until

QUICK = {"lease_seconds": 20, "sweep_seconds": 0.1, "retry_seconds": 0.02, "stop_seconds": 0}


class Bench:
    """The embedded services in this process, on a store that can be made to fail."""

    def __init__(self, folder):
        self.folder, self.services = folder, None
        self.fault("")

    def start(self, processes=1, wrap=lambda publish: publish, **settings):
        def faulty(settings, publish):
            store = FaultyStore(self.folder / "objects", switch=self.folder / "switch")
            return replace(open_records(settings, wrap(publish)), store=store)

        given = ServiceSettings(
            data=self.folder, database_url=None, s3_url=None, **QUICK | settings
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("pathotyper.server.worker.embedded.open_records", faulty)
            self.services = Embedded(given, processes)
        self.records = self.services.records
        migrate(self.records)
        self.caller = new_caller(self.records, user="ada")
        repin_study(self.records, "trial", "Small blocks", **SMALL)
        self.services.start()

    def stop(self):
        self.services.stop()

    def fault(self, words):
        (self.folder / "struck").unlink(missing_ok=True)
        (self.folder / "switch").write_text(words)

    def struck(self):
        return (self.folder / "struck").exists()

    def post(self, seed=0, side_px=640, mpp=MPP, **options):
        path = drawn_slide(self.folder / "upload.tif", seed, side_px)
        return submit(self.records, self.caller, examine_slide(path, mpp), **options).id

    def state(self, biopsy_id):
        return get_biopsy(self.records, self.caller, biopsy_id)

    def ended(self, biopsy_id):
        until(lambda: not self.state(biopsy_id).under_way)
        return self.state(biopsy_id)

    def files(self, biopsy_id, version=None):
        state = self.ended(biopsy_id)
        assert state.status == "succeeded", state.error
        return open_version(self.records, self.caller, biopsy_id, version)[1]

    def result(self, biopsy_id):
        files = self.files(biopsy_id)
        return result(files.read("report.json"), files.read("cells.parquet"))

    def traces(self, word):
        """The files, in the store or the cache, whose paths hold a word."""
        walk = os.walk(self.folder)  # unlike rglob, it bears with folders that vanish
        paths = (f"{folder}/{name}" for folder, _, names in walk for name in names)
        return [path for path in paths if word in path.removeprefix(str(self.folder))]


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.stop()
