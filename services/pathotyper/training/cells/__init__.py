"""Teaching the cell classifier from labelled cells."""
