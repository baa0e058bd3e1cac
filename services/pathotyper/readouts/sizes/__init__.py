"""The area and perimeter of the cells of each type."""
