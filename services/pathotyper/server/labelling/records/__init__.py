"""A study's own cell models: their types, labels, rounds and published versions.

A change to a model holds the model's lock, which is taken before any biopsy's.
"""
