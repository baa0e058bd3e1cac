"""Any table, made ready for statistics: its columns, its subjects, and what was left out."""

from pathotyper.cohort.data.dataset import Dataset, Selection, open_dataset
from pathotyper.cohort.data.repeats import merge_repeats

__all__ = ["Dataset", "Selection", "merge_repeats", "open_dataset"]
