"""The workbench: its pages, in `static/`, and what they are shown of a biopsy."""
