"""Stand-ins for SciPy's Python functions, with a module or a package for each of its subpackages.

They register by qualified name, and are imported only when a function reaches that part of SciPy.
"""

import importlib
from typing import Any


class _RealSciPy:
    def __getattr__(self, subpackage: str) -> Any:
        if subpackage.startswith("_"):
            raise AttributeError(subpackage)
        return importlib.import_module(f"scipy.{subpackage}")


# Library code calls `real.special.stdtr(df, t)`, which compiles as a user's call of it would.
real = _RealSciPy()
