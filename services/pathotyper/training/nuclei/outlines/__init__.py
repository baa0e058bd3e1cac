"""A user's images with outlined cells: listing and reading them, and scoring against them."""
