"""How sure a pathotype is, and what to do next."""

from collections.abc import Iterator

from pathotyper.readouts.pathotype.criteria import Aggregates, PlasmaCheck, contradicts, is_diffuse
from pathotyper.readouts.pathotype.reasons import percent_text

_ADEQUATE_MM2 = 2.5
"""The least tissue of an adequate synovial biopsy (Najm et al. 2018)."""
_NEAR_GRADE_2 = range(9, 12)
"""The radial counts within about 15% of the lower limit of grade 2."""
_MARGIN = 1.15


def explain_doubt(
    plasma: PlasmaCheck, rule: Aggregates, criterion: str, tissue_mm2: float
) -> str | None:
    """Say what speaks against the result or leaves it open, if anything does."""
    doubts = list(_of_plasma(plasma, rule, criterion))
    if criterion != "plasma":
        doubts += _of_rule(rule, tissue_mm2)
    return " ".join(doubts) or None


def advise(plasma: PlasmaCheck, rule: Aggregates, criterion: str, confirmed: bool) -> str:
    """Say in one sentence what an evaluable result needs before it is signed."""
    tasks = [] if confirmed else ["confirm that each fragment is synovium"]
    count = "lengthen the guided count" if plasma.basis == "count" else "make a guided count"
    if criterion == "both" and contradicts(plasma, rule.call):
        tasks.append("grade the aggregates" if rule.items else "look for aggregates")
        if plasma.basis == "model":
            tasks.append("check the plasma cells with a guided count")
        return f"Have a pathologist {', '.join(tasks)}, and sign the pathotype that they see."
    if criterion != "plasma" and _aggregate_is_borderline(rule):
        tasks.append("grade the largest aggregate")
    elif criterion != "plasma" and _infiltrate_is_borderline(rule):
        tasks.append("score the infiltrate")
    open_question = criterion == "plasma" or (criterion == "both" and _leans_away(plasma, rule))
    if open_question and not plasma.decisive:
        tasks.append(f"{count} to settle the plasma check")
    steps = ", ".join(tasks) or "read the report"
    return f"Have a pathologist {steps}, and then sign the result."


def _of_plasma(plasma: PlasmaCheck, rule: Aggregates, criterion: str) -> Iterator[str]:
    assert plasma.interval
    if not plasma.decisive:
        low, high = (percent_text(end, plasma.threshold_percent) for end in plasma.interval)
        vote = "" if criterion == "plasma" else ", so it neither backs nor contradicts the rule"
        yield f"The plasma check is not decisive ({low} to {high}){vote}."
    if criterion == "plasma":
        if _leans_away(plasma, rule):
            yield "The aggregate rule points the other way."
    elif contradicts(plasma, rule.call):
        yield "The plasma check is decisive, and contradicts the aggregate rule."


def _of_rule(rule: Aggregates, tissue_mm2: float) -> Iterator[str]:
    if _aggregate_is_borderline(rule):
        yield (
            f"The largest aggregate has a radial count of {rule.items[0].radial_count}, close to "
            "the 10 that makes grade 2."
        )
    if _infiltrate_is_borderline(rule):
        yield "The biopsy is close to the limit between diffuse and pauci-immune."
    if rule.call != "lymphoid" and tissue_mm2 < _ADEQUATE_MM2:
        yield f"There is under {_ADEQUATE_MM2} mm² of tissue, so aggregates may have been missed."


def _leans_away(plasma: PlasmaCheck, rule: Aggregates) -> bool:
    return (plasma.call == "lymphoid") != (rule.call == "lymphoid")


def _aggregate_is_borderline(rule: Aggregates) -> bool:
    """Say whether the call hangs on one aggregate that is near the limit of grade 2."""
    if not rule.items or rule.items[0].radial_count not in _NEAR_GRADE_2:
        return False
    fragments = {(item.slide, item.fragment) for item in rule.items}
    return rule.call != "lymphoid" or len(fragments) == 1


def _infiltrate_is_borderline(rule: Aggregates) -> bool:
    if rule.call == "lymphoid" or rule.cellularity_per_mm2 is None:
        return False
    return is_diffuse(rule, _MARGIN) != is_diffuse(rule, 1 / _MARGIN)
