"""Other libraries' functions, known by name so that axiswise never has to import them."""

import ctypes
import sys
import types
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np

from axiswise.backends.capsules import numpy_api
from axiswise.types import DType

PACKAGES = frozenset({"scipy", "pandas", "bottleneck"})  # Those for which the library has stand-ins.
_GET_FUNCTIONS, _QUICKSORT = 365, 33  # Places in NumPy's C API, and in the `PyArray_ArrFuncs` that it gives.
_NAMED_OBJECTS = ("scipy.", "uarray", "functools")  # The homes of the classes of SciPy's callable objects.


def is_qualified_name(key: object) -> bool:
    return isinstance(key, str) and "." in key and key.partition(".")[0] in PACKAGES


def named(name: str) -> Any:
    """What a qualified name refers to, or None if that has not been imported."""
    package, *parts = name.split(".")
    thing: Any = sys.modules.get(package)
    for part in parts:
        thing = vars(thing).get(part) if isinstance(thing, types.ModuleType) else getattr(thing, part, None)
    return thing


def name_of(thing: Any) -> str | None:
    """The shortest qualified name of a function, a class, or one of SciPy's distributions or its method."""
    if type(thing) is types.MethodType:
        return (owner := name_of(thing.__self__)) and f"{owner}.{thing.__name__}"
    is_function = isinstance(thing, (types.FunctionType, types.BuiltinFunctionType, np.ufunc, type))
    if not (is_function or str(type(thing).__module__).startswith(_NAMED_OBJECTS)):
        return None
    home = "scipy.special" if isinstance(thing, np.ufunc) else str(getattr(thing, "__module__", ""))
    if home.partition(".")[0] not in PACKAGES:
        return None
    own = getattr(thing, "__name__", None) or getattr(thing, "name", "")
    names = [f"{module}.{own}" for module in accumulate(home.split("."), "{}.{}".format)]
    names += [f"{home}.{getattr(thing, '__qualname__', own)}"]  # A method, as its class holds it.
    return next((name for name in names if named(name) is thing), None)


def version_behind(name: str) -> str:
    return str(sys.modules[name.partition(".")[0]].__version__)


class _UfuncFields(ctypes.Structure):
    """How NumPy's public `PyUFuncObject` starts, after the header that every object has."""

    _fields_ = (
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_ssize_t)),
        ("data", ctypes.POINTER(ctypes.c_ssize_t)),
    )


def loop_of(_: object, key: tuple[np.ufunc | str, tuple[DType, ...]]) -> tuple[int, int] | None:
    """The addresses of a ufunc's C loop for these dtypes and of its data, if a kernel may call it."""
    ufunc, dtypes = named(key[0]) if isinstance(key[0], str) else key[0], key[1]
    if ufunc is None or (isinstance(key[0], str) and reports_errors()):
        return None
    fields = _UfuncFields.from_address(id(ufunc) + object.__basicsize__)
    for number, letters in enumerate(ufunc.types):
        if tuple(map(np.dtype, letters.replace("->", ""))) == dtypes and fields.functions[number]:
            return fields.functions[number], fields.data[number] if fields.data else 0
    return None


def reports_errors(*_: object) -> bool:
    """Whether `scipy.special` has been told to warn or to raise."""
    return any(mode != "ignore" for it, mode in named("scipy.special.geterr")().items() if it != "memory")


def sort_of(_: object, dtype: DType) -> int | None:
    """The address of NumPy's own sort, if it still has one of this form."""
    return _sort_address(dtype) or None


@cache
def _sort_address(dtype: DType) -> int:
    signature = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_ssize_t), ctypes.py_object)
    return int(signature(numpy_api()[_GET_FUNCTIONS])(dtype)[_QUICKSORT])
