"""The six stages of an analysis, and the process in which a task of any of them runs."""
