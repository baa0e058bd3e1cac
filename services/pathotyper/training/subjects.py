"""Which specimens are one subject's. No score may learn from one of them and test on another."""

from collections.abc import Iterable, Sequence

from pathotyper.core.tables import is_missing


def subject_key(subject: str | None, specimen: str) -> str:
    """Return the key that a subject's specimens share.

    Letter case makes no other subject, and a specimen without one stands alone.

    >>> subject_key("P1", "a.svs"), subject_key("NA", "a.svs")
    ('subject p1', 'specimen a.svs')
    """
    if subject is None or is_missing(subject):
        return f"specimen {specimen}"
    return f"subject {subject.casefold()}"


def join_copies(keys: Sequence[str], slide_hashes: Iterable[Iterable[str]]) -> list[str]:
    """Return each specimen's key, with one key for subjects that have a slide in common.

    >>> join_copies(["a", "b", "b", "c"], [["1"], ["2"], ["1"], ["3"]])
    ['a', 'a', 'a', 'c']
    """
    joined: dict[str, str] = {}

    def root(key: str) -> str:
        while key in joined:
            key = joined[key]
        return key

    owners: dict[str, str] = {}
    for key, hashes in zip(keys, slide_hashes, strict=True):
        for sha256 in hashes:
            if (first := root(owners.setdefault(sha256, key))) != root(key):
                joined[root(key)] = first
    return [root(key) for key in keys]
