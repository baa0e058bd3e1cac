"""Where the stages leave objects for each other."""

from pathotyper.store.folder import FolderStore
from pathotyper.store.interface import Store

__all__ = ["FolderStore", "Store"]
