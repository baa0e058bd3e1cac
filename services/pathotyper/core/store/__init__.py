"""Where the stages leave objects for each other.

`s3` and `cache` serve the services alone, and are imported by those who need them.
"""

from pathotyper.core.store.folder import FolderStore
from pathotyper.core.store.interface import Store

__all__ = ["FolderStore", "Store"]
