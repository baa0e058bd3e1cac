"""Running `cohort` and `calibrate` as a user does, and without the files."""

import json
import shlex

import pandas as pd
from click.testing import CliRunner

from pathotyper.cli import main
from pathotyper.cohort.data import Dataset, Selection
from pathotyper.cohort.data.files import table_of


def invoke(line, out, **options):
    arguments = [*shlex.split(line), "--out", str(out)]
    return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


def run(line, out, **options):
    """The JSON that the command wrote."""
    result = invoke(line, out, **options)
    assert result.exit_code == 0, result.output
    name = next(word for word in line.split() if word != "cohort")
    return json.loads((out / f"{name}.json").read_bytes())


def refusal(line, out):
    result = invoke(line, out)
    assert result.exit_code
    return result.output.splitlines()[-1]


def saved(folder, name="t.csv", **columns):
    pd.DataFrame(columns).to_csv(folder / name, index=False)
    return folder / name


def dataset(selection=None, **columns):
    frame = pd.DataFrame(columns)
    used = [name for name in frame if not name.endswith(("id", "sha256"))]
    return Dataset(table_of(frame.set_axis(frame.index + 2)), used, selection or Selection())
