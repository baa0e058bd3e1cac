"""List a public set as outlined images, to try training and scoring without outlined cartilage.

    python scripts/cartilage_stand_in.py DATA stand-in.csv

The set is MoNuSeg: nuclei in H&E, which are no chondrocytes. Its test split here is the hospitals
that the starter network did not train on.
"""

import argparse
from pathlib import Path

from pathotyper.core.tables import Value, write_csv
from pathotyper.training.public.datasets import list_fields


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds nuclei/monuseg")
    parser.add_argument("table", type=Path)
    arguments = parser.parse_args()
    rows: list[dict[str, Value]] = [
        {
            "slide": str(field.path),
            "outlines": str(field.path.parent.parent / "instances" / f"{field.path.stem}.png"),
            "mpp": field.mpp,
            "subject": field.patient,
            "split": "train" if field.split == "train" else "test",
        }
        for field in list_fields(arguments.data, "train", "validation", "test", sources=["monuseg"])
    ]
    write_csv(arguments.table, list(rows[0]), rows)


if __name__ == "__main__":
    main()
