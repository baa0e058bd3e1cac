"""The first look at a slide, and the cutting of its tissue into blocks."""
