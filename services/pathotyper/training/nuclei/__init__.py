"""Training of the nucleus network: a large teacher first, then the small one that ships."""
