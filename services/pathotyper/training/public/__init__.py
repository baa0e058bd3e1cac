"""The public data sets that the starters learnt from, and scoring a model on them."""
