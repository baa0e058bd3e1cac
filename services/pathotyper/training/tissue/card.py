"""The card of a trained tissue model or refiner. It names no slide."""

import html

from pathotyper.models.bundles import RefinerManifest, TissueManifest
from pathotyper.models.bundles.description import role_of
from pathotyper.training.tissue.dataset import TissueDataset
from pathotyper.training.tissue.scoring import IouScores


def card(
    manifest: TissueManifest | RefinerManifest, dataset: TissueDataset, scores: IouScores | None
) -> str:
    recipe, iou = dataset.recipe, scores["iou"] if scores else {}
    areas_mm2 = dict(
        zip(dataset.legend.classes, dataset.tiles.totals * dataset.mpp**2 / 1e6, strict=True)
    )
    rows = [
        f"| {html.escape(name).replace('|', '/')} | {role_of(name, manifest)} | "
        f"{areas_mm2.get(name, 0):.3g} | {format(iou[name], '.2f') if name in iou else ''} |"
        for name in manifest.classes
    ]
    train, validation, test = (len(dataset.examples(s)) for s in ("train", "validation", "test"))
    start = ", ".join(credit.source for credit in manifest.training_data) or "random weights"
    if isinstance(manifest, RefinerManifest):
        start = f"the tissue model whose class `{manifest.splits}` it splits"
    return "\n".join(
        [
            f"# {manifest.name}",
            "",
            f"A {manifest.kind} model: {recipe.preset.description}, at {manifest.mpp:g} µm/px.",
            "",
            "| Class | Role | Learnt from, mm² | IoU on the validation slides |",
            "| --- | --- | ---: | ---: |",
            *rows,
            "",
            "## Training",
            "",
            f"- Preset `{recipe.preset_name}`: {recipe.schedule.steps} steps with "
            f"`{recipe.augmentation}` augmentation, starting from {start}.",
            f"- Slides: {train} for training, {validation} for validation and {test} for test. "
            "The manifest lists their hashes.",
            f"- The ONNX model gave torch's class on {manifest.validation['export_agreement']:.2%} "
            "of the pixels compared.",
            "",
            "## Limits",
            "",
            "- It gives every place one of its classes, even tissue of a kind that it never saw.",
            "- Its scores hold for slides like these. Check a new stain batch or scanner with "
            "`pathotyper evaluate tissue`."
            if scores
            else "- **It has not been scored.** Annotate other slides, and run "
            "`pathotyper evaluate tissue`.",
            "",
        ]
    )
