"""The guided count: the plasma share from a reviewer's answers on randomly drawn cells.

The classifier decides only which cells are likelier to be drawn. Each draw is weighted by its
known chance, so a poor classifier costs effort, and never validity.
"""
