"""The end of a study: locking it, exporting it as a folder, and verifying that folder."""
