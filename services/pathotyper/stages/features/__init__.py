"""Each cell's shape and stain, and the features of its neighbourhood.

The science is in `measures.measure_cells` and `neighbourhoods.describe_neighbourhoods`. The
columns' names are in `pathotyper.features`, so that reading a table does not load the compiler.
"""
