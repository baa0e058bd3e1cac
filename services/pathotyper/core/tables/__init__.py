"""Users' tables: read as people save them, and written so that no cell runs as a formula."""

from pathotyper.core.tables.reading import SUFFIXES, read_table
from pathotyper.core.tables.table import TextTable, header_key
from pathotyper.core.tables.values import is_missing, is_number
from pathotyper.core.tables.writing import Value, stream_csv, write_csv, write_xlsx

__all__ = [
    "SUFFIXES",
    "TextTable",
    "Value",
    "header_key",
    "is_missing",
    "is_number",
    "read_table",
    "stream_csv",
    "write_csv",
    "write_xlsx",
]
