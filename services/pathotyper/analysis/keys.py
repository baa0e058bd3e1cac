"""The keys under which an analysis stores what its steps give."""

import hashlib
import json
from collections.abc import Mapping, Sequence

from pydantic_core import to_jsonable_python

from pathotyper.analysis.analysis import Analysis
from pathotyper.analysis.steps import CONTRACTS, input_steps
from pathotyper.models.assays import Step


def record_keys(
    analysis: Analysis, step_versions: Mapping[str, int], earlier: Sequence[Analysis] = ()
) -> Analysis:
    """Return the analysis with these versions of the steps, and a key for each step of each slide.

    A key changes with anything that the step's output depends on. A step that depends on the same
    as it did in one of the `earlier` analyses takes its key from the first such, whichever release
    chose that key. They must be as they were stored.
    """
    analysis = analysis.model_copy(update={"step_versions": dict(step_versions)})
    keys = tuple(_slide_keys(analysis, slide, earlier) for slide in range(len(analysis.slides)))
    return analysis.model_copy(update={"keys": keys})


def _slide_keys(analysis: Analysis, slide: int, earlier: Sequence[Analysis]) -> dict[str, str]:
    keys: dict[str, str] = {}
    for step in CONTRACTS:
        identity = _identity(analysis, slide, step, keys)
        inherited = (
            old.keys[slide][step]
            for old in earlier
            if step in old.keys[slide] and _identity(old, slide, step, old.keys[slide]) == identity
        )
        text = json.dumps(identity, sort_keys=True, separators=(",", ":"))
        fresh = f"{step}-{hashlib.sha256(text.encode()).hexdigest()[:32]}"
        keys[step.value] = next(inherited, fresh)
    return keys


def _identity(analysis: Analysis, slide: int, step: Step, keys: Mapping[str, str]) -> object:
    inputs = [keys.get(read) for read in input_steps(step, analysis.assay.steps)]
    given, of_merge = analysis.slides[slide], {"numbered", "excluded"}
    identity = {
        "step": step,
        "version": analysis.step_versions.get(step),
        "parameters": CONTRACTS[step].parameters(analysis),
        "inputs": inputs or (slide, given.model_dump(mode="json", exclude={"block", *of_merge})),
    }
    if step is Step.MERGE:
        identity |= given.model_dump(include=of_merge)
    return to_jsonable_python(identity, bytes_mode="base64")
