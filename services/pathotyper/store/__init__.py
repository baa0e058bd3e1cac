"""Where the stages leave objects for each other.

`store.s3` and `store.cache` serve the services alone, and are imported by those who need them.
"""

from pathotyper.store.folder import FolderStore
from pathotyper.store.interface import Store

__all__ = ["FolderStore", "Store"]
