"""Plumbing that knows nothing of slides or cells: the store, tables, arrays and subprocesses."""
