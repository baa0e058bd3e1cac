"""Errors, classed by what happens next.

A message is one line that names the cause and the remedy. Below the command line it never holds
a file name or header text, since either may identify a patient.
"""


class PathotyperError(Exception):
    """A failure whose message is fit to show to the user."""


class InputRejected(PathotyperError):
    """A manifest, region, recipe or option cannot be used. Trying again will not help."""


class SlideRejected(InputRejected):
    """The slide cannot be analysed as it is."""


class NoPixelSize(SlideRejected):
    """The slide states no pixel size that could be true."""


class BundleRejected(InputRejected):
    """A model bundle is damaged, or does not fit the models beside it."""


class NewerFormat(InputRejected):
    """A later release wrote the data, in a format that this one cannot read."""


class DeviceUnavailable(PathotyperError):
    """The processor that was asked for cannot run the networks."""


class StoreUnavailable(PathotyperError):
    """An object could not be read or written. The same work may succeed later."""


class ObjectMissing(PathotyperError):
    """The store answered, and holds nothing under that key."""

    def __init__(self, message: str = "A stored object is missing.") -> None:
        super().__init__(message)


class ObjectDamaged(PathotyperError):
    """The store holds other bytes under that key than were written."""

    @classmethod
    def naming(cls, what: str) -> "ObjectDamaged":
        return cls(f"The stored {what} no longer matches its hash. Restore it from a backup.")


class BrokerUnavailable(PathotyperError):
    """The broker did not take or give a message. The same call may succeed later."""


class DatabaseUnavailable(PathotyperError):
    """The database did not answer, or cannot be written. The same call may succeed later."""


class NewerDatabase(DatabaseUnavailable):
    """A later release has migrated the database, so this one must leave it alone."""


class TaskCrashed(PathotyperError):
    """A task killed the process that ran it, on every try, or ran for too long."""
