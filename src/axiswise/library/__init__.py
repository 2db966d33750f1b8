"""NumPy's and Python's functions, nearly all written in the compiled subset itself.

Importing a module registers what it implements. See `axiswise.frontend.registry`.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
