"""Marrow in `report.json` and `summary.csv`."""

from pathotyper.analysis.parts import Part, needing
from pathotyper.analysis.report import Report
from pathotyper.core.schema import Record
from pathotyper.core.tables import Value
from pathotyper.models.assays import Assay
from pathotyper.models.bundles import Models

TILES_FILE = "tiles.parquet"
EMBEDDING_KEY = b"embedding_sha256"
"""In that file's metadata, the hash of the bundle that made it."""


class NucleusMeans(Record):
    area_um2: float
    perimeter_um: float
    circularity: float
    haematoxylin: float
    """Optical density."""
    ring_eosin: float
    """Optical density, in the cytoplasm around the nucleus."""


class Makeup(Record):
    area_mm2: float
    """With the fat."""
    percent: dict[str, float | None]
    """Of that area, by tissue class. A grey image shows only its fat."""
    nuclei: int | None
    """Null for a grey image, as are the next two."""
    nuclei_per_mm2: float | None
    nucleus: NucleusMeans | None

    def columns(self) -> dict[str, Value]:
        means = self.nucleus.model_dump() if self.nucleus else {}
        return {
            **{f"{name}_percent": share for name, share in self.percent.items()},
            "nuclei_per_mm2": self.nuclei_per_mm2,
            **{f"nucleus_{name}": means.get(name) for name in NucleusMeans.model_fields},
        }


class Core(Makeup):
    name: str
    """Its row and column, as in `B3`, after its slide and scene where there are several."""
    slide: int
    fragments: tuple[int, ...]


class Marrow(Makeup):
    """The marrow of all slides and cores together."""

    cores: tuple[Core, ...]
    """Empty unless the scan is of a tissue microarray."""
    tiles: int | None
    """The rows of `tiles.parquet`. Null without an embedding bundle."""


class MarrowReport(Report):
    marrow: Marrow | None
    """Null if the biopsy is not evaluable."""


def _columns(report: MarrowReport) -> dict[str, Value]:
    if (found := report.marrow) is None:
        return {}
    return found.columns() | {"cores": len(found.cores), "tiles": found.tiles}


def _line(report: MarrowReport) -> str:
    found = report.marrow
    assert found is not None
    shares = ", ".join(
        f"{name.replace('_', ' ')} {share:.0f}%"
        for name, share in found.percent.items()
        if share is not None
    )
    cores = f"{len(found.cores)} cores; together, " if found.cores else ""
    return cores + shares + ("; grey, so no cell is measured" if found.nuclei is None else "")


def _check(assay: Assay, models: Models) -> None:
    for kind in ("tissue", "nuclei"):
        needing(kind, "marrow")(assay, models)


PART = Part(MarrowReport, _columns, _line, _check, ("white_cells_percent", "fat_percent"))
