"""What the biopsies of one call share, and how each becomes a frozen analysis."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pathotyper.analysis import Analysis, Settings, SlideInput, Workspace
from pathotyper.analysis.analysis import Filing
from pathotyper.analysis.devices import resolve_device
from pathotyper.analysis.halo import halo_px
from pathotyper.analysis.imported import fitted_to_hovernet
from pathotyper.analysis.inputs import BiopsyRequest, SlideRequest
from pathotyper.analysis.parts import load_parts, read_parameters
from pathotyper.annotations import read_region
from pathotyper.core.schema import first_problem
from pathotyper.core.store import Store
from pathotyper.errors import BundleRejected, InputRejected, SlideRejected
from pathotyper.models.assays import Assay, QualityGates, load_assay, load_panel
from pathotyper.models.assays.image_kinds import BRIGHTFIELD, FLUORESCENCE
from pathotyper.models.bundles import Models, select_models
from pathotyper.models.bundles.selection import is_starter
from pathotyper.slides import slide_placement, slide_sha256


class BadSlideInput(SlideRejected):
    """One slide of a biopsy, or its region, cannot be read or is given twice."""

    def __init__(self, message: str, slide: int) -> None:
        super().__init__(message)
        self.slide = slide


@dataclass(frozen=True)
class Protocol:
    assay: Assay
    models: Models
    settings: Settings

    def freeze(self, request: BiopsyRequest) -> Analysis:
        slides: list[SlideInput] = []
        for number, slide in enumerate(request.slides):
            try:
                given = _slide_input(slide)
            except InputRejected as error:
                raise BadSlideInput(str(error), number) from error
            if any((s.sha256, s.region_wkb) == (given.sha256, given.region_wkb) for s in slides):
                raise BadSlideInput("It is a copy of another slide of this biopsy.", number)
            slides.append(given)
        return Analysis(
            biopsy=request.biopsy,
            slides=tuple(slides),
            assay=self.assay,
            bundle_hashes={kind: bundle.sha256 for kind, bundle in self.models.by_kind.items()},
            settings=self.settings,
            filing=Filing(),
        )

    def workspace(self, request: BiopsyRequest, analysis: Analysis, store: Store) -> Workspace:
        paths = tuple(slide.path.absolute() for slide in request.slides)
        return Workspace(analysis, self.models, store, paths)


def choose_protocol(
    assay: str | Path | Assay = "synovium",
    models: Iterable[Path] = (),
    pinned: Collection[str] = (),
    **options: Any,
) -> Protocol:
    """Choose the assay, models and settings of an analysis.

    `options` are fields of `Settings` or of `QualityGates`. None leaves the default. `pinned`
    are the hashes of bundles to which the recipe is fitted already. They add no read-out, so one
    that was a starter does not pass for a lab's own once a release ships another.
    """
    recipe = assay if isinstance(assay, Assay) else load_assay(assay)
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(given.get("panel"), Path):
        given["panel"] = load_panel(given["panel"])
    gates = {name: given.pop(name, default) for name, default in recipe.gates}
    try:
        recipe = recipe.model_copy(update={"gates": QualityGates(**gates)})
        settings = Settings(**given)
    except ValidationError as error:
        raise InputRejected(f"{first_problem(error)}.") from None
    folders = list(models)
    recipe = fitted_to_hovernet(recipe, folders)
    chosen = select_models(recipe.models, folders, recipe.training)
    settings.require_fit(recipe)
    segmenters = (chosen.by_kind[kind] for kind in ("tissue", "refiner") if kind in chosen.by_kind)
    own_tissues = any(each.sha256 not in pinned and not is_starter(each) for each in segmenters)
    if own_tissues and "compartments" not in recipe.readouts:
        recipe = recipe.model_copy(update={"readouts": (*recipe.readouts, "compartments")})
    _check_fit(chosen, recipe)
    halo = halo_px(chosen, recipe.resolution.working_mpp, settings.vote)
    resolved = {"halo_px": halo, "device": resolve_device(settings.device)}
    return Protocol(recipe, chosen, settings.model_copy(update=resolved))


def _check_fit(models: Models, assay: Assay) -> None:
    """Refuse now the bundles that would fail, or mislead, only after a slide had been read."""
    working_mpp = assay.resolution.working_mpp
    for kind, name in (("nuclei", "nucleus"), ("embedding", "embedding")):
        if kind in models.by_kind and (mpp := models.by_kind[kind].manifest.mpp) != working_mpp:
            raise BundleRejected(
                f"The {name} model reads {mpp:g} µm/px, but the assay works at {working_mpp:g}."
            )
    if "nuclei" in models.by_kind:
        made_for = FLUORESCENCE if models.nuclei.manifest.channels else BRIGHTFIELD
        if made_for.has_markers != assay.image_kind.has_markers:
            raise BundleRejected(
                f"The nucleus model is for {made_for.name}, which {assay.name} does not read."
            )
    for kind, bundle in models.by_kind.items():
        if (stain := bundle.manifest.stain) and not assay.takes_model_for(stain):
            raise BundleRejected(
                f"The {kind} model is for {stain}, but {assay.name} reads {assay.stain}. "
                f"Train one on that stain, with --assay {assay.name}."
            )
    for name, part in zip(assay.readouts, load_parts(assay.readouts), strict=True):
        read_parameters(assay, name, part.parameters)
        part.check(assay, models)


def _slide_input(slide: SlideRequest) -> SlideInput:
    region = (
        None
        if slide.roi is None
        else read_region(slide.roi, lambda: slide_placement(slide.path)).wkb
    )
    sha256 = slide_sha256(slide.path)
    return SlideInput(sha256=sha256, mpp=slide.mpp, region_wkb=region, block=slide.block)
