"""Model bundles, the starters that ship, and the assays' recipes that name them."""
