"""`pathotyper train cells` on a site's slides."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from tqdm import tqdm

from pathotyper.analysis.evidence import ImmuneTypes
from pathotyper.errors import InputRejected
from pathotyper.features import FEATURE_VERSION
from pathotyper.models.assays import load_assay
from pathotyper.models.bundles import Bundle, CellsManifest, NucleiManifest, open_bundle
from pathotyper.models.bundles.folder import require_unused
from pathotyper.models.bundles.selection import STARTERS
from pathotyper.training.cells.manifest import Origin
from pathotyper.training.cells.scorecard import Assessment
from pathotyper.training.cells.site.collecting import collect_cells, read_entries
from pathotyper.training.cells.site.listing import Entry
from pathotyper.training.cells.site_model import train_site_model
from pathotyper.training.cells.sufficiency import shortfall
from pathotyper.training.features import feature_protocol
from pathotyper.training.pairing import Say

_HOW_TO_BE_RANDOM = (
    " Label every cell within some areas of the class Region*, or pass --random if the cells were "
    "not picked by eye."
)


def train_site_cells(
    entries: Sequence[Entry],
    out: Path,
    *,
    assay: str,
    models: Sequence[Path],
    renames: Mapping[str, str],
    all_random: bool,
    grid_points: int,
    workers: int | None,
    say: Say,
) -> Assessment:
    require_unused(out)
    protocol = feature_protocol(models, assay)
    drawn = read_entries(entries, renames, say)
    cells, types, at_random, recall, slides = collect_cells(
        drawn, protocol, all_random, workers, say
    )
    lacking = shortfall(cells.labels, cells.patients, at_random, types)
    if lacking.message:
        hint = lacking.random_cells and not all_random
        raise InputRejected(lacking.message + (_HOW_TO_BE_RANDOM if hint else ""))

    nuclei = protocol.models.nuclei.manifest
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    origin = Origin(
        out.resolve().name, today, nuclei, recall, slides=slides, stain=protocol.assay.stain
    )
    shown = "Cross-validating: {percentage:3.0f}%|{bar}| {elapsed} gone"
    with tqdm(total=1.0, bar_format=shown, disable=None, leave=False) as bar:

        def show(share_done: float) -> None:
            bar.update(share_done - bar.n)

        current = _current(assay, models, nuclei)
        model = train_site_model(
            cells,
            types,
            at_random,
            origin,
            current=current,
            grid_points=grid_points,
            on_progress=show,
        )
    model.write(out)
    if "pathotype" in load_assay(assay).readouts and set(ImmuneTypes._fields) - set(types):
        say("Without the types plasma and lymphocyte, this model cannot give a pathotype.")
    return model.assessment


def _current(
    assay: str, models: Sequence[Path], nuclei: NucleiManifest
) -> Bundle[CellsManifest] | None:
    """The classifier that `analyze` would use, if it can read these features."""
    starter = STARTERS / load_assay(assay).models["cells"]
    for bundle in map(open_bundle, filter(Path.is_dir, (*models, starter))):
        if isinstance(given := bundle.manifest, CellsManifest):
            fits = given.can_read(nuclei) and given.feature_version == FEATURE_VERSION
            return Bundle(bundle.folder, given, bundle.sha256) if fits else None
    return None
