"""The read-outs that a recipe can name. Each is a package of that name, which holds:

- `form.py`, with `PART`: its fields in `report.json`, its columns in `summary.csv`, its line on the
  terminal and its parameters. Whoever reads a report imports it, so it stays light.
- `readout.py`, with `READOUT`: a subclass of the reporting stage's `Readout`, which fills those
  fields from the cells and may add pictures.
- `wording.py`, with `word_readout`: its headline and tables, for the page, the PDF and the
  workbench alike.

Its science lies beside those three. Another distribution names such a package in an entry point of
the group `pathotyper.readouts`.
"""
