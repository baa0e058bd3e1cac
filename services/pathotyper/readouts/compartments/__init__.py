"""The area of each tissue, and the cells of each type within it."""
