"""Marrow in words and tables."""

from collections.abc import Mapping

from pathotyper.analysis import Workspace
from pathotyper.readouts.marrow.form import Makeup, Marrow, MarrowReport
from pathotyper.stages.reporting.palette import analysed_colours
from pathotyper.stages.reporting.wording.opening import Headline, Opening
from pathotyper.stages.reporting.wording.phrases import Named, area, titled, whole
from pathotyper.stages.reporting.wording.readouts import Wording
from pathotyper.stages.reporting.wording.tables import Row, Table

RULES_LIMITS = (
    "The shares come from rules of colour and shape, which were not scored against a "
    "pathologist's outlines. Check them on the map, and compare only slides that were stained "
    "alike.",
    "White cells are all nucleated cells, with their cytoplasm. Stroma is what is left: bone, "
    "fibres and plasma. Fat is any empty space within the tissue, so a small tear or an empty "
    "sinus counts too, as may the glass in an image under 0.3 mm across.",
)
_NOTABLE_STRAY_PERCENT = 2


def word_readout(report: MarrowReport, stored: Workspace) -> Wording:
    if (found := report.marrow) is None:
        return Wording()
    return Wording(
        opening=word_result(found),
        findings=[list_cores(found), list_shares(found, analysed_colours(list(found.percent)))],
        tables=[list_nuclei(found)],
    )


def word_result(found: Marrow) -> Opening:
    shares = [(name, share) for name, share in found.percent.items() if share is not None]
    within = f"of {area(found.area_mm2)} mm²"
    # The first class is the result itself, which stands last.
    headlines = [
        Headline(titled(name), f"{share:.0f}%", within)
        for name, share in dict([shares[-1], shares[0]]).items()
    ]
    lead = []
    if found.nuclei is None:
        lead.append(
            "The image is grey. Without colour, white cells, red cells and stroma cannot be told "
            "apart and no nucleus is measured. Its stain cannot be checked either."
        )
    if found.cores:
        headlines.append(Headline("Tissue microarray", f"{len(found.cores)} cores", None))
        lead.append(
            "Each core is a sample. Rows are lettered from the top and columns numbered from the "
            "left, starting at the first that holds tissue: check the map against the array's plan."
        )
        stray = 100 * (1 - sum(core.area_mm2 for core in found.cores) / found.area_mm2)
        if stray >= _NOTABLE_STRAY_PERCENT:
            lead.append(
                f"{stray:.0f}% of the tissue is in no core: it is debris, or cores that touch."
            )
    note = None
    if found.tiles is not None:
        note = f"Grey tiles with an embedding, in tiles.parquet: {whole(found.tiles)}."
    return Opening(headlines, lead, note)


def list_shares(found: Marrow, colours: Mapping[str, str]) -> Table:
    rows = [
        Row(Named(titled(name), colours[name]), [_percent(share)])
        for name, share in found.percent.items()
    ]
    title = "Composition of all cores together" if found.cores else "Composition"
    return Table(title, ["Tissue", "Share of the area"], rows)


def list_cores(found: Marrow) -> Table:
    rows = [
        Row(
            Named(core.name),
            [area(core.area_mm2), *map(_percent, core.percent.values()), *_nuclei(core)],
        )
        for core in found.cores
    ]
    columns = ["Core", "mm²", *map(titled, found.percent), "Nuclei per mm²", "Nucleus, µm²"]
    return Table("Cores", columns, rows)


def list_nuclei(found: Marrow) -> Table:
    values = {}
    if means := found.nucleus:
        values = {
            "Area, µm²": f"{means.area_um2:.1f}",
            "Perimeter, µm": f"{means.perimeter_um:.1f}",
            "Circularity": f"{means.circularity:.2f}",
            "Haematoxylin, optical density": f"{means.haematoxylin:.2f}",
            "Eosin around the nucleus, optical density": f"{means.ring_eosin:.2f}",
        }
    rows = [Row(Named(name), [value]) for name, value in values.items()]
    return Table("Nuclei", ["Measure", "Mean"], rows)


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1f}%"


def _nuclei(core: Makeup) -> list[str]:
    return [
        "–" if core.nuclei_per_mm2 is None else whole(core.nuclei_per_mm2),
        f"{core.nucleus.area_um2:.1f}" if core.nucleus else "–",
    ]
