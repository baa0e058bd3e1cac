"""Why an operation was not done. Bad values raise `InputRejected`."""

from pathotyper.errors import PathotyperError


class NotFound(PathotyperError):
    """It does not exist, or belongs to another study or site. The two look the same."""


class Forbidden(PathotyperError):
    """The key's role or site does not allow it."""


class Conflict(PathotyperError):
    """It does not fit the present state."""


class KeyReused(Conflict):
    """An idempotency key came again with another request."""
