"""Users' tables: read as people save them, and written so that no cell runs as a formula."""

from pathotyper.tables.reading import SUFFIXES, read_table
from pathotyper.tables.table import Table, header_key
from pathotyper.tables.values import is_missing, is_number
from pathotyper.tables.writing import Value, write_csv, write_xlsx

__all__ = [
    "SUFFIXES",
    "Table",
    "Value",
    "header_key",
    "is_missing",
    "is_number",
    "read_table",
    "write_csv",
    "write_xlsx",
]
