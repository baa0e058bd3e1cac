"""Teaching a site's model from stored cells: the rounds, the map, publishing, and labels' files."""

import pkgutil
from typing import Any

FEATURES = "features"
"""How the disk cache's entries of a biopsy's features begin."""

# By name, so that only the process that runs a job loads its libraries.
_JOBS = {
    "round": "pathotyper.server.labelling.rounds:run_round",
    "map": "pathotyper.server.labelling.mapping:draw_map",
    "publish": "pathotyper.server.labelling.publishing:publish",
}


def run_job(kind: str, *arguments: object) -> Any:
    return pkgutil.resolve_name(_JOBS[kind])(*arguments)
