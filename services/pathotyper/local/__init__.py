"""`analyze` on one machine: the runner that drives the plan, and the output folder."""
