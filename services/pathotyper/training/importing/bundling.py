"""From a foreign model's file to a bundle."""

from pathlib import Path

from pydantic import ValidationError

from pathotyper.core.schema import first_problem
from pathotyper.errors import BundleRejected
from pathotyper.models.bundles import write_bundle
from pathotyper.models.bundles.description import describe
from pathotyper.models.bundles.folder import CARD_FILE, require_unused
from pathotyper.training.importing.claims import Claims
from pathotyper.training.importing.graph import read_model
from pathotyper.training.importing.hovernet import names_its_branches, wrap_hovernet
from pathotyper.training.importing.tissue import wrap_tissue


def import_model(path: Path, kind: str | None, claims: Claims, out: Path) -> list[str]:
    """Write the bundle, and return what the trial found. Nothing is written for a mismatch."""
    require_unused(out)
    foreign = read_model(path)
    is_hovernet = kind == "hovernet" if kind else names_its_branches(foreign)
    wrap = wrap_hovernet if is_hovernet else wrap_tissue
    try:
        manifest, model, findings = wrap(foreign, claims, out.resolve().name)
    except ValidationError as error:
        raise BundleRejected(f"The model cannot be a bundle: {first_problem(error)}.") from None
    if claims.sample is None:
        findings.append("The sample was a drawing. To try a real slide, give --sample.")
    write_bundle(out, manifest, model)
    lines = [f"# {manifest.name}", "", "Imported, and not scored here.", "", "```text"]
    lines += [*describe(manifest), "```", "", *(f"- {finding}" for finding in findings), ""]
    (out / CARD_FILE).write_text("\n".join(lines), encoding="utf-8")
    return findings
