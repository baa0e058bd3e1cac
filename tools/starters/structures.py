"""Score the aggregates, pieces and fat that analyses found on the labelled atlas cases.

    python -m tools.starters.structures RESULTS [SPLIT ...]

RESULTS is the folder of `pathotyper analyze`, run on each case's box under the case's name.

The labels are model-labelled, from pictures of the slides, before any result on them was seen.
`aggregates.csv` has a circle, in full-size pixels, around each nodule of grade 2 or 3 (`large`) and
each that is crushed, a band, or of borderline size (`doubtful`). `pieces.csv` has ranges judged by
eye, since a cracked core may be counted as one piece or as several.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pathotyper.core.arrays import Floats
from tools.starters.atlas import LABELS, Case, list_cases

FAT_TOLERANCE_MM2 = 0.3


def score_aggregates(found_px: Floats, labels: pd.DataFrame) -> dict[str, int]:
    """Count a case's aggregates of grade 2 or 3 against its labelled circles.

    A circle is found if it holds an aggregate's centre, and an aggregate is right if it lies in a
    `large` circle. One in a `doubtful` circle alone is neither right nor wrong.
    """
    offsets = found_px.reshape(-1, 1, 2) - labels[["x", "y"]].to_numpy(float)
    within = np.linalg.norm(offsets, axis=2) <= labels["radius"].to_numpy(float)
    in_large = within[:, (labels["kind"] == "large").to_numpy()]
    return {
        "labelled": in_large.shape[1],
        "recalled": int(in_large.any(axis=0).sum()),
        "right": int(in_large.any(axis=1).sum()),
        "wrong": int((~within.any(axis=1)).sum()),
    }


def score_case(case: Case, report: dict[str, Any]) -> dict[str, Any]:
    """Return one row of the table of scores."""
    circles = pd.read_csv(LABELS / "aggregates.csv")
    label = pd.read_csv(LABELS / "pieces.csv", index_col="case").to_dict("index")[case.name]
    large = [(a["x"], a["y"]) for a in report["aggregates"]["items"] if a["grade"] >= 2]
    found_px = np.reshape(large, (-1, 2)) * report["provenance"]["mpp"] / case.mpp + case.box[:2]
    pieces = report["quality"]["distinct_fragments"]
    fat_mm2 = report["provenance"]["slides"][0]["areas_mm2"]["fat"]
    most_fat_mm2 = max(label["most_fat_mm2"], FAT_TOLERANCE_MM2)
    return {
        "case": case.name,
        **score_aggregates(found_px, circles[circles["case"] == case.name]),
        "sections": label["sections"],
        "fragments": len(report["fragments"]),
        "pieces": pieces,
        "pieces_right": label["fewest_pieces"] <= pieces <= label["most_pieces"],
        "fat_mm2": round(fat_mm2, 2),
        "fat_right": label["least_fat_mm2"] <= fat_mm2 <= most_fat_mm2,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("splits", nargs="*", default=["test"])
    given, labelled = parser.parse_args(), set(pd.read_csv(LABELS / "pieces.csv")["case"])
    table = pd.DataFrame(
        score_case(case, json.loads((given.results / case.name / "report.json").read_bytes()))
        for case in list_cases(*given.splits)
        if case.name in labelled
    )
    total = table.sum(numeric_only=True).astype(int)
    print(table.to_string(index=False))
    print(f"Aggregates recalled: {total['recalled']} of {total['labelled']}")
    print(f"Aggregates right: {total['right']} of {total['right'] + total['wrong']}")
    print(f"Pieces right: {total['pieces_right']} of {len(table)} cases")
    print(f"Fat right: {total['fat_right']} of {len(table)} cases")


if __name__ == "__main__":
    main()
