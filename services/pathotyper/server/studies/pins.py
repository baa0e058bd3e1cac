"""A pin: all that decides a study's numbers, with its bundles kept in the store."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from pathotyper.analysis import Settings
from pathotyper.analysis.protocol import Protocol
from pathotyper.analysis.steps import step_versions
from pathotyper.core.formats import FORMATS, PinFormat
from pathotyper.core.schema import Record
from pathotyper.core.store import Store
from pathotyper.models.assays import Assay, Panel, Step
from pathotyper.models.bundles.folder import MANIFEST_FILE
from pathotyper.server.db.layout import bundle_folder
from pathotyper.server.db.refusals import Conflict


class Pin(Record):
    format: PinFormat = FORMATS["pin"]
    assay: Assay
    bundle_hashes: dict[str, str]
    settings: Settings
    step_versions: dict[str, int]

    @property
    def changed_steps(self) -> list[str]:
        """Return the steps for which this release would give other numbers than the pinned one."""
        mine = step_versions()
        return [step for step in self.assay.steps if mine[step] != self.step_versions.get(step)]

    def with_panel(self, panel: Panel | None) -> Self:
        """Return this pin with a biopsy's own panel, if it has one, in place of the study's."""
        settings = self.settings.model_copy(update={"panel": panel or self.settings.panel})
        return self.model_copy(update={"settings": settings})

    def require_same_steps(self) -> None:
        if steps := self.changed_steps:
            name = self.assay.name
            raise Conflict(
                f"This release has other versions of these steps: {', '.join(steps)}. The study "
                f"computes no new numbers for {name} until its operator accepts them with "
                f"`pathotyper studies pin STUDY --assay {name} --also --reason TEXT`. "
                "`pathotyper studies compare` shows what they change."
            )

    def with_present_report(self) -> Self:
        """Return the pin under which this release decides again from the cells of this one."""
        versions = self.step_versions | {Step.REPORT.value: step_versions()[Step.REPORT]}
        return self.model_copy(update={"step_versions": versions})


def make_pin(store: Store, protocol: Protocol) -> Pin:
    """Copy the protocol's bundles into the store, where no upgrade can touch them."""
    bundles = protocol.models.by_kind
    for bundle in bundles.values():
        for name in (*bundle.manifest.file_hashes, MANIFEST_FILE):
            with store.writer(f"{bundle_folder(bundle.sha256)}/{name}") as stream:
                stream.write((bundle.folder / name).read_bytes())
    return Pin(
        assay=protocol.assay,
        bundle_hashes={kind: bundle.sha256 for kind, bundle in bundles.items()},
        settings=protocol.settings,
        step_versions=step_versions(),
    )


def fetch_bundle(store: Store, sha256: str, folder: Path) -> None:
    """Copy a pinned bundle into an empty folder."""
    stored = store.within(bundle_folder(sha256))
    for name in stored.keys() | {MANIFEST_FILE}:
        (folder / name).write_bytes(stored.read(name))


@contextmanager
def fetched_bundles(store: Store, hashes: Iterable[str]) -> Iterator[list[Path]]:
    """Yield folders that hold these stored bundles until the block ends."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, sha256) for sha256 in hashes]
        for folder in folders:
            folder.mkdir()
            fetch_bundle(store, folder.name, folder)
        yield folders
