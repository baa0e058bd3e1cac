"""Each cell's shape and stain, and the features of its neighbourhood.

Only the names are exported here, so that reading a table does not load the compiler. The science
is in `measures.measure_cells` and `neighbourhoods.describe_neighbourhoods`.
"""

from pathotyper.features.names import (
    CONTEXT_NAMES,
    FEATURE_VERSION,
    MEASURE_NAMES,
    MODEL_MEASURE_NAMES,
)

__all__ = ["CONTEXT_NAMES", "FEATURE_VERSION", "MEASURE_NAMES", "MODEL_MEASURE_NAMES"]
