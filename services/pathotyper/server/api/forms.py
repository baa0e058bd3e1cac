"""What a client may say about a biopsy and its slides."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, WithJsonSchema, model_validator

from pathotyper.analysis import Biopsy
from pathotyper.core.schema import Record
from pathotyper.models.assays.toml_files import MAX_BYTES
from pathotyper.server.biopsies.deliveries import MAX_URL
from pathotyper.server.db.text import MAX_NAME, MAX_REASON
from pathotyper.slides.pixel_size import COARSEST_MPP, FINEST_MPP

MAX_SLIDES = 100


def _decoded(text: str) -> str:
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise ValueError("The text is not UTF-8")
    return text


def _sent_as_file(part: object) -> Path:
    if not isinstance(part, Path):
        raise ValueError("Send a file. With curl, put @ before its path")
    return part


_BLANK = Field(examples=[""])
"""Without an example, Swagger UI fills a form's field with the word "string"."""

Text = Annotated[str, Field(max_length=MAX_NAME), AfterValidator(_decoded)]
Name = Annotated[Text | None, _BLANK]
Reason = Annotated[str, Field(max_length=MAX_REASON), AfterValidator(_decoded)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)]
Mpp = Annotated[float, Field(ge=FINEST_MPP, le=COARSEST_MPP)]
_OwnMpp = Annotated[Mpp, Field(strict=True)] | None
File = Annotated[
    Any, AfterValidator(_sent_as_file), WithJsonSchema({"type": "string", "format": "binary"})
]


class BiopsyFields(Record):
    name: Name = None
    """Your own code for the biopsy, as in a manifest's `biopsy` column."""
    accession: Name = None
    """The laboratory's number for the specimen."""
    subject: Name = None
    """A trial's code for the patient, never a name."""
    visit: Name = None
    site: Name = None
    """By default, the key's."""
    joint: Name = None
    batch: Name = None
    collected: Name = None
    """The date on which it was taken, as 2024-03-25."""


class BiopsyOptions(BiopsyFields):
    assay: Name = None
    """By default, the study's. Another must be pinned to the study, or need no bundle."""
    panel: Annotated[str | None, Field(max_length=MAX_BYTES), _BLANK] = None
    """For fluorescence, in place of the study's: a panel's text or, in a form, its file."""
    callback_url: Annotated[str | None, Field(max_length=MAX_URL), _BLANK] = None
    """Gets a signed webhook for each version. The operator must allow its host."""

    @property
    def biopsy(self) -> Biopsy:
        return Biopsy(**self.model_dump(include=set(Biopsy.model_fields)))


class _SentSlides(Record):
    slide: list[File] = Field(min_length=1, max_length=MAX_SLIDES)
    """A part for each slide. A slide of several files goes as one zip."""
    mpp: list[Mpp] = Field(default_factory=list, examples=[[]])
    """Pixel size in µm, which overrides the file's: once for all slides, or once for each."""
    sha256: list[Sha256] = Field(default_factory=list, examples=[[]])
    """Of each file as it is sent."""
    block: list[Text] = Field(default_factory=list, examples=[[]])
    """The paraffin block: once for all slides, or once for each. By default, all are levels."""
    region: list[File] = Field(default_factory=list, examples=[[]])
    """Annotations to analyse inside, as a file: once for all slides, or once for each."""


LIST_FIELDS = tuple(_SentSlides.model_fields)


class BiopsyForm(BiopsyOptions, _SentSlides):
    """A biopsy with its slides."""

    @model_validator(mode="after")
    def _one_for_each_slide(self) -> Self:
        for name, shared in (("mpp", 1), ("region", 1), ("block", 1), ("sha256", 0)):
            if len(getattr(self, name)) not in (0, shared, len(self.slide)):
                raise ValueError(f"Give {name} once for each slide{', or once for all' * shared}")
        return self


class UploadedSlide(Record):
    upload: str = Field(max_length=64)
    """The id of a complete upload."""
    sha256: Sha256 | None = None
    """Of the whole file. With it, an Idempotency-Key also knows the file in another upload."""
    mpp: _OwnMpp = None
    """Pixel size in µm, which overrides the file's."""
    region: dict[str, Any] | None = None
    """GeoJSON, in the slide's pixels: the only part to analyse."""
    block: Text | None = None
    """The paraffin block. Slides of one block are levels, and other blocks are other tissue."""


class UploadedBiopsy(BiopsyOptions):
    """A biopsy whose slides have been uploaded."""

    slides: list[UploadedSlide] = Field(min_length=1, max_length=MAX_SLIDES)
    reuse: bool = Field(default=False, strict=True)
    """Answer with a biopsy that has these slides and fields now, or 409 if its fields differ."""


class SeenVersion(Record):
    latest_version: int | None = Field(default=None, ge=1)
    """The latest version that you have seen. The answer is 409 if there is a later one."""


class Correction(SeenVersion, BiopsyFields):
    """Only the fields that are named change, and null clears one."""

    mpp: _OwnMpp | Annotated[list[_OwnMpp], Field(min_length=1, max_length=MAX_SLIDES)] = None
    """Pixel size in µm: one for all slides, or a list with one for each. Null is the file's own."""
    block: Text | Annotated[list[Text], Field(min_length=1, max_length=MAX_SLIDES)] | None = None
    """The paraffin block: one for all slides, or a list with one for each."""
    reason: Reason = Field(min_length=1)


class Grounds(Record):
    reason: Reason | None = None
    """For the audit trail."""


class RequiredGrounds(Record):
    reason: Reason = Field(min_length=1)
