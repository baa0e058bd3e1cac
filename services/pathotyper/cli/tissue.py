"""`pathotyper train tissue`, `train refiner` and `evaluate tissue`."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from pathotyper.cli import options

if TYPE_CHECKING:
    from pathotyper.training.tissue.examples import AnnotationSources

_say = functools.partial(click.echo, err=True)


def _merges(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, tuple[str, ...]]:
    merges = {}
    for name, _, parts in (text.partition("=") for text in texts):
        if not name.strip() or "," not in parts or name.strip() in merges:
            raise click.BadParameter("Write each new class once, as NAME=a,b.")
        merges[name.strip()] = options.class_names(context, option, parts)
    return merges


def _annotated_slides(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that name slides and what was drawn on them, as `sources`."""

    @click.option(
        "--images",
        type=click.Path(exists=True, path_type=Path),
        required=True,
        help="Use the slides in this folder or manifest. A manifest may give each a batch and a "
        "split.",
    )
    @click.option(
        "--annotations",
        type=options.EXISTING_FOLDER,
        help="Read the annotations from this folder. It holds a QuPath, ASAP, ImageScope or "
        "ImageJ file for each slide, with the slide's name.",
    )
    @click.option(
        "--masks",
        type=options.EXISTING_FOLDER,
        help="Read a mask for each slide from this folder, in place of annotations. A pixel's "
        "value is its class's position in --classes, from 0, and 255 means unannotated.",
    )
    @click.option(
        "--classes",
        callback=options.class_names,
        metavar="A,B",
        help="Name the classes of the masks' values in order, or choose which annotated classes "
        "to use.",
    )
    @options.mpp
    @functools.wraps(command)
    def with_sources(
        images: Path,
        annotations: Path | None,
        masks: Path | None,
        classes: tuple[str, ...],
        mpp: float | None,
        **others: Any,
    ) -> None:
        if (drawings := masks or annotations) is None or (masks and annotations):
            raise click.UsageError("Give either --annotations or --masks.")
        options.need_torch()
        from pathotyper.training.tissue.examples import AnnotationSources

        command(AnnotationSources(images, drawings, masks is not None, mpp, classes), **others)

    return with_sources


_augmentation = click.option(
    "--augmentation",
    type=click.Choice(["none", "low", "medium", "high"]),
    default="high",
    show_default=True,
    help="Set how much the training patches are flipped, recoloured, zoomed and spliced.",
)
_steps = click.option(
    "--steps",
    type=click.IntRange(min=1),
    help="Train for this many steps.  [default: the preset's]",
)
_model_mpp = click.option(
    "--model-mpp",
    type=click.FloatRange(0.5, 4),
    metavar="UM",
    help="Have the network read slides at this pixel size, in µm. With larger pixels it sees "
    "more of the surroundings.  [default: the preset's]",
)


@click.command("tissue")
@_annotated_slides
@options.new_bundle
@click.option(
    "--preset",
    type=click.Choice(["small", "study"]),
    default="small",
    show_default=True,
    help="Choose the network. The small one trains in minutes on a laptop. The study one is "
    "UNet++ on EfficientNet-B5, and is meant for a GPU.",
)
@click.option(
    "--merge",
    multiple=True,
    callback=_merges,
    metavar="NAME=A,B",
    help="Learn the classes A and B as one class, called NAME. You can repeat this option.",
)
@options.background
@options.artefacts
@_augmentation
@_steps
@_model_mpp
def train_tissue(
    sources: "AnnotationSources",
    out: Path,
    preset: str,
    merge: dict[str, tuple[str, ...]],
    background: str | None,
    artefacts: tuple[str, ...],
    augmentation: str,
    steps: int | None,
    model_mpp: float | None,
) -> None:
    """Train a model of your own tissue classes, from annotated slides."""
    from pathotyper.training.tissue import train
    from pathotyper.training.tissue.dataset import Recipe

    recipe = Recipe(preset, augmentation, steps, model_mpp)
    train.train_tissue(sources, recipe, out, _say, merge, background, artefacts)


@click.command("refiner")
@_annotated_slides
@options.new_bundle
@click.option(
    "--model",
    type=options.EXISTING_FOLDER,
    required=True,
    metavar="BUNDLE",
    help="Refine this tissue model, which must have been trained with --merge.",
)
@click.option("--splits", metavar="NAME", help="Split this merged class, if the model has several.")
@_augmentation
@_steps
@_model_mpp
def train_refiner(
    sources: "AnnotationSources",
    out: Path,
    model: Path,
    splits: str | None,
    augmentation: str,
    steps: int | None,
    model_mpp: float | None,
) -> None:
    """Train a second model, which splits a merged class of a tissue model."""
    from pathotyper.training.tissue import train
    from pathotyper.training.tissue.dataset import Recipe

    recipe = Recipe(augmentation=augmentation, steps=steps, mpp=model_mpp)
    train.train_refiner(sources, recipe, model, splits, out, _say)


@click.command("tissue")
@_annotated_slides
@options.models
@options.split
@options.vote
@click.option(
    "--out",
    type=options.NEW_FOLDER,
    help="Also write the scores, and an overlay of each slide, to this folder.",
)
def evaluate_tissue(
    sources: "AnnotationSources",
    models: tuple[Path, ...],
    split: Literal["test", "validation"],
    vote: bool,
    out: Path | None,
) -> None:
    """Score tissue classes by IoU with annotations, beside a baseline.

    Scores are by class, by slide and by batch.
    """
    from pathotyper.models.bundles import select_models
    from pathotyper.training.tissue import evaluate

    chosen = select_models({"tissue": "tissue"}, models)
    scores = evaluate.evaluate_tissue(sources, chosen, split, vote, out, _say)
    click.echo(json.dumps(scores, indent=2))
