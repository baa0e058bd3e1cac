"""A lab trains, imports and scores its own models here. The networks need the `train` extra."""
