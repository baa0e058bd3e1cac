"""A study has keys, and pins that fix the method of its analyses."""
