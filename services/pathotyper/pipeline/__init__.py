"""The plan of an analysis, the scheduler, and the runner that drives them on one machine."""
