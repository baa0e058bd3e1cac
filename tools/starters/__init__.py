"""Builds the models that ship with Pathotyper. Run it as `python -m tools.starters`."""
