"""What each read-out adds to a report's form, and reading a report that holds any of them."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import ValidationError, create_model

from pathotyper.analysis.readout_packages import known_readouts, load_from_readout
from pathotyper.analysis.report import Report
from pathotyper.core.formats import require_known_format
from pathotyper.core.schema import Record, first_problem
from pathotyper.core.tables import Value
from pathotyper.errors import InputRejected
from pathotyper.models.assays import Assay
from pathotyper.models.bundles import Models

ReportT = TypeVar("ReportT", bound=Report)
ParametersT = TypeVar("ParametersT", bound=Record)


@dataclass(frozen=True)
class Part(Generic[ReportT]):
    form: type[ReportT]
    """A report with this read-out's fields."""
    columns: Callable[[ReportT], dict[str, Value]]
    line: Callable[[ReportT], str] | None
    """The result of an evaluable biopsy, in a few words."""
    check: Callable[[Assay, Models], None]
    """Raises `InputRejected` if these cannot give the read-out."""
    leading_columns: tuple[str, ...] = ()
    """Those that `summary.csv` has even if every biopsy failed."""
    parameters: type[Record] = Record
    """What a recipe may give it under `[parameters.NAME]`. By default that is nothing."""
    next_step: Callable[[ReportT], str] | None = None
    """What to do with an evaluable result that is not signed, in one sentence."""


def needing(kind: str, readout: str) -> Callable[[Assay, Models], None]:
    """Return the `check` of a read-out that needs only a model of this kind."""

    def check(assay: Assay, models: Models) -> None:
        if kind not in models.by_kind:
            raise InputRejected(f"The {readout} read-out needs a {kind} model, and has none.")

    return check


def read_parameters(assay: Assay, readout: str, form: type[ParametersT]) -> ParametersT:
    """Return what the recipe gives a read-out, with the form's defaults for the rest."""
    try:
        return form.model_validate(assay.parameters.get(readout, {}))
    except ValidationError as error:
        raise InputRejected(
            f"The recipe is wrong under [parameters.{readout}]: {first_problem(error)}."
        ) from None


def load_parts(readouts: Sequence[str]) -> list[Part[Any]]:
    return [load_from_readout(name, "form:PART") for name in readouts]


@functools.cache
def report_form(readouts: tuple[str, ...]) -> type[Report]:
    """Return the class of a report with these read-outs, which is a subclass of each one's own."""
    forms: list[type[Report]] = [part.form for part in load_parts(readouts)] or [Report]
    return forms[0] if len(forms) == 1 else type("Report", tuple(forms), {})


def read_report(content: Mapping[str, Any]) -> Report:
    """Return a typed report from the content of a `report.json` of any assay."""
    require_known_format("report", content.get("format"))
    return report_form(tuple(content["provenance"]["assay"]["readouts"])).model_validate(content)


def any_report_form() -> type[Report]:
    """Return a class for the specification, with every read-out's fields as optional ones."""
    fields: dict[str, Any] = {
        name: (field.annotation, None)
        for part in load_parts(known_readouts())
        for name, field in part.form.model_fields.items()
        if name not in Report.model_fields
        or field.annotation != Report.model_fields[name].annotation
    }
    return create_model("Report", __base__=Report, **fields)
