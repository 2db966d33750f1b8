"""NumPy's and Python's functions, nearly all written in the compiled subset itself.

Importing a module registers what it implements. Those that nearly every kernel needs are imported here, and
the rest in turn when `frontend.registry` lacks something, which shortens the wait for a first answer.
"""

import importlib
import pkgutil
from functools import cache

import numpy as np

from axiswise.frontend import foreign, registry

# Any stand-in for a generalised ufunc must be among these, since the front end does not search for one.
_ALWAYS = ("arithmetic", "iterables", "moments", "products", "python_arithmetic", "scalars", "shapes")
# The order of the search. Whatever is not named has the place of None.
_LIKELIEST_FIRST = (
    "fancy_indexing",
    "conditions",
    "sequences",
    "error_state",
    "accumulations",
    "complex",
    "order",
    "transcendental",
    "handlers",
    None,
    "linalg",
    "fourier",
    "extras",
)


@cache
def _modules() -> list[str]:
    def place(name: str) -> int:
        part = name.split(".")[2]
        return _LIKELIEST_FIRST.index(part if part in _LIKELIEST_FIRST else None)

    return sorted((module.name for module in pkgutil.walk_packages(__path__, f"{__name__}.")), key=place)


def _modules_for(key: object) -> list[str]:
    """The stand-ins for a part of SciPy are searched only for that part's functions."""
    package, _, rest = (foreign.name_of(key) or "").partition(".")
    general = [name for name in _modules() if not name.startswith(f"{__name__}.scipy.")]
    if package != "scipy":
        return general
    own = [name for name in _modules() if name.startswith(f"{__name__}.scipy.{rest.partition('.')[0]}")]
    return own if isinstance(key, np.ufunc) else own + general


def load_all() -> None:
    """Completes the registry."""
    for name in _modules():
        importlib.import_module(name)


for _name in _ALWAYS:
    importlib.import_module(f"{__name__}.{_name}")
registry.library_modules = _modules_for
