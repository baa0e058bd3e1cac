"""The base of every record that is stored or published as JSON."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Record(BaseModel):
    """An immutable record that refuses unknown fields and non-finite numbers."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        use_attribute_docstrings=True,
    )


def first_problem(error: ValidationError) -> str:
    """Return one line that names the first invalid field and says what is wrong with it."""
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    # Either may quote the input.
    return " ".join((f"{field[:100]}: {message}" if field else message)[:500].split())
