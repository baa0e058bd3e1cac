"""The state of the work and the reports' tallies are read from here by Prometheus."""
