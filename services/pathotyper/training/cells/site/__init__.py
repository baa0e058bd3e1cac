"""Training a cell classifier on a site's own slides and annotation files."""
