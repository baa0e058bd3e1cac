"""Marrow: its cores, what each is made of, its nuclei, and its tiles."""
