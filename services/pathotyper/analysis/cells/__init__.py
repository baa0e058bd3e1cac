"""What is known of a block's cells, as columns of arrays.

Row i of every table of a block describes the same cell. Positions are in micrometres.
"""

from pathotyper.analysis.cells.outlines import Outlines
from pathotyper.analysis.cells.tables import (
    Centres,
    Context,
    Measures,
    Nuclei,
    Types,
    marker_column,
)

__all__ = ["Centres", "Context", "Measures", "Nuclei", "Outlines", "Types", "marker_column"]
