"""What pathologists do: decide on tissue, count, sign, and read blind.

Whatever bears on a report is frozen into a new analysis, and so gives a new version.
"""
