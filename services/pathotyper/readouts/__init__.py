"""The read-outs that a recipe can name. Each is a package here, of that name, which holds:

- `form.py`, with `PART`: its fields in `report.json`, its columns in `summary.csv` and its line on
  the terminal. Whoever reads a report imports it, so it stays light.
- `readout.py`, with `READOUT`: a subclass of the reporting stage's `Readout`, which fills
  those fields and gives its sections of the page and the PDF.

Its science, tables and wording lie beside those two.
"""
