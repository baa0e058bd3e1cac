"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba on first use, and keep the machine code for later processes.

    Numba caches beside the source or, where that is read-only, in the user's cache folder;
    `NUMBA_CACHE_DIR` overrides both.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
