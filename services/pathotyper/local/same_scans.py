"""Finding the biopsies that were given the same file."""

from collections import defaultdict

_MOST_NAMED = 5


class ScanIndex:
    """The biopsies that hold each scan. A biopsy's scans are given as its `slides_sha256`."""

    def __init__(self) -> None:
        self._scans: dict[str, list[str]] = {}
        self._holders: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def record(self, biopsy: str, slides_sha256: object) -> None:
        """Record a biopsy's scans, in place of any that it had. What is not text names none."""
        for scan in self._scans.pop(biopsy, ()):
            self._holders[scan].pop(biopsy, None)
        if isinstance(slides_sha256, str) and slides_sha256:
            self._scans[biopsy] = slides_sha256.split("; ")
            for scan in self._scans[biopsy]:
                self._holders[scan][biopsy] = None

    def same_scan_as(self, biopsy: str) -> str | None:
        """Name the first few other biopsies that hold one of this one's scans."""
        others: dict[str, None] = {}
        for scan in self._scans.get(biopsy, ()):
            for holder in self._holders[scan]:
                if len(others) == _MOST_NAMED:
                    break
                if holder != biopsy:
                    others[holder] = None
        return "; ".join(others) or None
