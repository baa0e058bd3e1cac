"""Why an operation was not done. Bad values raise `InputRejected`."""

from pathotyper.errors import PathotyperError


class NotFound(PathotyperError):
    """The thing asked for does not exist, or belongs to another study or site.

    The two look the same.
    """


class Forbidden(PathotyperError):
    """The key's role or site does not allow the operation."""


class StaleSignIn(Forbidden):
    """A person who is to sign must first prove again who she is."""


class Conflict(PathotyperError):
    """The operation does not fit the present state."""


class KeyReused(Conflict):
    """An idempotency key came again with another request."""


class StudyLocked(Conflict):
    """The study is locked, so nothing in it may change."""
