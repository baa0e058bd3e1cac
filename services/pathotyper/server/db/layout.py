"""Where things lie in the store. No key holds anything that a user wrote."""

BIOPSIES = "biopsies"


def bundle_folder(sha256: str) -> str:
    return f"bundles/{sha256}"


def upload_folder(upload_id: str) -> str:
    return f"uploads/{upload_id}"


def biopsy_folder(biopsy_id: str) -> str:
    """Return the folder that holds all of a biopsy.

    It is the store of the biopsy's analyses, and the other folders lie within it.
    """
    return f"{BIOPSIES}/{biopsy_id}"


def slide_key(position: int) -> str:
    return f"slides/{position}"


def scratch_folder(analysis_id: str) -> str:
    """Return the folder of an analysis's temporary objects.

    Each analysis has its own, so that clearing up after one cannot harm the next.
    """
    return f"scratch/{analysis_id}"


def reports_folder(analysis_id: str) -> str:
    return f"reports/{analysis_id}"


def report_folder(analysis_id: str, lease: str, version: int) -> str:
    """Return the folder to which one try of a `report` task writes a report version.

    Each try has its own, so that a worker that has lost its lease cannot change a report.
    """
    return f"{reports_folder(analysis_id)}/{lease}-{version}"
