"""`pathotyper train nuclei` and `pathotyper evaluate nuclei`."""

import json
import shlex
from pathlib import Path
from typing import Literal

import click

from pathotyper.cli import options

_mpp = click.option(
    "--mpp",
    type=float,
    metavar="UM",
    help="Use this pixel size, in µm, for the images for which no table gives one.",
)


@click.command("nuclei")
@click.argument("outlined", type=click.Path(exists=True, path_type=Path))
@options.assay
@options.new_bundle
@_mpp
@options.panel
@click.option(
    "--channel",
    "channels",
    multiple=True,
    metavar="MARKER",
    help="Have the model read this marker as well as the nuclear stain. You can repeat this "
    "option.  [default: the panel's]",
)
@click.option(
    "--whole-cells", is_flag=True, help="Say that the outlines are of whole cells, not of nuclei."
)
@click.option(
    "--model",
    type=options.EXISTING_FOLDER,
    metavar="BUNDLE",
    help="Start from this bundle in place of the starter.",
)
@click.option(
    "--steps",
    type=click.IntRange(min=1),
    default=600,
    show_default=True,
    help="Train for this many steps.",
)
def train_nuclei(
    outlined: Path,
    assay: str,
    out: Path,
    mpp: float | None,
    panel: Path | None,
    channels: tuple[str, ...],
    whole_cells: bool,
    model: Path | None,
    steps: int,
) -> None:
    """Train the network that outlines nuclei or cells.

    OUTLINED is a folder of images with their outlines, or a table of them (docs/outlines.md).
    """
    options.need_torch()
    from pathotyper.models.assays import load_assay
    from pathotyper.training.networks.loop import require_resumable
    from pathotyper.training.nuclei.config import make_config
    from pathotyper.training.nuclei.from_outlines import train_on_outlines
    from pathotyper.training.nuclei.outlines.listing import list_outlined

    require_resumable(out)
    recipe = load_assay(assay)
    images = list_outlined(outlined, mpp)
    config = make_config(recipe, model, panel, channels, whole_cells)
    manifest, shares = train_on_outlines(images, config, out, steps)
    scores = manifest.validation
    click.echo(
        f"Wrote {out}. On {scores['cells']:,.0f} validation cells: "
        f"F1 {scores['detection_f1']:.3f}, panoptic quality {scores['panoptic_quality']:.3f}."
    )
    if left := shares["test"].images:
        given = {"--assay": assay, "--model": out, "--mpp": mpp, "--panel": panel}
        words = [outlined, *(word for pair in given.items() if pair[1] for word in pair)]
        click.echo(
            f"Score it on the images that were left out ({left}): "
            f"pathotyper evaluate nuclei {shlex.join(map(str, words))}"
        )


@click.command("nuclei")
@click.argument(
    "outlined", type=click.Path(exists=True, path_type=Path), required=False, metavar="[OUTLINED]"
)
@click.option(
    "--data",
    type=options.EXISTING_FOLDER,
    help="Score on the public data sets in this folder, in place of OUTLINED. See "
    "docs/models.md for its layout.",
)
@options.assay
@options.models
@_mpp
@options.panel
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Also compare the groups in this column of the table. You can repeat this option.",
)
@click.option(
    "--split",
    type=click.Choice(["test", "validation"]),
    help="Score this split of the public data sets in --data.  [default: test]",
)
@options.workers
def evaluate_nuclei(
    outlined: Path | None,
    data: Path | None,
    assay: str,
    models: tuple[Path, ...],
    mpp: float | None,
    panel: Path | None,
    by: tuple[str, ...],
    split: Literal["test", "validation"] | None,
    workers: int | None,
) -> None:
    """Score the outlines and classes that `analyze` writes.

    OUTLINED is a folder of images with their outlines, or a table of them (docs/outlines.md).
    Subjects that the model learnt from are left out.
    """
    if (outlined is None) == (data is None):
        raise click.UsageError("Give either OUTLINED, your images with their outlines, or --data.")
    if data and (mpp or panel or by):
        raise click.UsageError("With --data, the options that describe OUTLINED have no place.")
    if outlined and split:
        raise click.UsageError(
            "--split goes with --data. Of OUTLINED, all that is unseen is scored."
        )
    from pathotyper.training.evaluation import evaluate_outlines, outlining_protocol
    from pathotyper.training.nuclei.outlines.listing import list_outlined
    from pathotyper.training.nuclei.outlines.scoring import score_outlined

    protocol = outlining_protocol(assay, models, panel)
    if outlined is not None:
        scores = score_outlined(list_outlined(outlined, mpp), protocol, by, workers)
    else:
        assert data is not None
        scores = evaluate_outlines(data, split or "test", protocol, workers)
    click.echo(json.dumps(scores, indent=2, ensure_ascii=False))
