"""Training and scoring of the starter models. The networks need the `train` extra."""
