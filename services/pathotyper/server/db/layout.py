"""Where things lie in the store. No key holds anything that a user wrote."""

BIOPSIES = "biopsies"


def bundle_folder(sha256: str) -> str:
    return f"bundles/{sha256}"


def upload_folder(upload_id: str) -> str:
    return f"uploads/{upload_id}"


def biopsy_folder(biopsy_id: str) -> str:
    """Everything of a biopsy. It is the store of its analyses, and the rest lie within it."""
    return f"{BIOPSIES}/{biopsy_id}"


def slide_key(position: int) -> str:
    return f"slides/{position}"


def scratch_folder(analysis_id: str) -> str:
    """Apart for each analysis, so that clearing up after one cannot harm the next."""
    return f"scratch/{analysis_id}"


def reports_folder(analysis_id: str) -> str:
    return f"reports/{analysis_id}"


def report_folder(analysis_id: str, lease: str, version: int) -> str:
    """Apart for each try, so that a worker that has lost its lease cannot change a report."""
    return f"{reports_folder(analysis_id)}/{lease}-{version}"
