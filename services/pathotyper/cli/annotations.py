"""`pathotyper annotations`."""

from collections import Counter
from pathlib import Path

import click

from pathotyper.cli import options

_CLASSES_LISTED = 20


@click.group()
def annotations() -> None:
    """Work with files of drawn shapes."""


@annotations.command()
@click.argument("source", type=options.EXISTING_FILE, metavar="IN")
@click.argument("target", type=click.Path(dir_okay=False, path_type=Path), metavar="OUT.geojson")
@options.renames
@click.option(
    "--scale",
    type=click.FloatRange(1e-3, 1e3),
    default=1.0,
    metavar="FACTOR",
    help="Multiply the coordinates by this, if they were drawn at another magnification.",
)
@click.option(
    "--mpp",
    type=float,
    metavar="UM",
    help="Give the slide's pixel size in µm, if the file is a table of points in µm.",
)
@click.option(
    "--slide",
    metavar="NAME",
    help="Convert only this slide's points, if the table lists several slides.",
)
@click.option(
    "--drawn-on",
    type=click.Path(exists=True, path_type=Path),
    metavar="SLIDE",
    help="Name the slide that the shapes were drawn on. An .ndpa file needs this, and so does "
    "ASAP's XML for an MRXS or SCN slide.",
)
def convert(
    source: Path,
    target: Path,
    renames: tuple[tuple[str, str], ...],
    scale: float,
    mpp: float | None,
    slide: str | None,
    drawn_on: Path | None,
) -> None:
    """Write annotations as the GeoJSON that QuPath imports.

    IN is GeoJSON from any QuPath, ImageScope or ASAP XML, NDP.view's .ndpa, an ImageJ ROI or set of
    them, a table of points, or HoVer-Net's JSON.
    """
    from pathotyper.annotations import read_annotations
    from pathotyper.annotations.editing import renamed, scaled
    from pathotyper.annotations.writing import collection_text
    from pathotyper.geometry import Placement
    from pathotyper.slides import check_mpp, slide_placement

    if target.suffix.lower() not in (".geojson", ".json"):
        raise click.ClickException("OUT must end in .geojson, the only format that is written.")
    shapes = read_annotations(
        source,
        slide=slide,
        mpp=None if mpp is None else check_mpp(mpp),
        placement=lambda: slide_placement(drawn_on) if drawn_on else Placement(),
    )
    if slide and not shapes:
        raise click.ClickException("No row of the table of points names this slide.")
    shapes = scaled(renamed(shapes, dict(renames)), scale)
    text = collection_text(shapes)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise click.ClickException(f"Cannot write {target}: {error.strerror}.") from None
    click.echo(f"Wrote {len(shapes):,} shape{'s' * (len(shapes) != 1)} to {target}")
    for name, count in Counter(each.class_name for each in shapes).most_common(_CLASSES_LISTED):
        click.echo(f"{count:>8,}  {repr(name) if name else 'no class'}")
