"""The distance from each cell to the nearest cell of each type."""
