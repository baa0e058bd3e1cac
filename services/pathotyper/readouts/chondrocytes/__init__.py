"""The number, density and size of the cells in a region of cartilage."""
