"""Training of the nucleus network: the starters, and models from a user's outlines."""
