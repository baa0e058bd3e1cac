"""Each marker's channel and gate, and the share of cells that has it."""
