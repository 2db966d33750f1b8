"""Python's C functions for capsules. Not `ctypes.pythonapi`'s own objects, whose types others set too."""

from ctypes import POINTER, PYFUNCTYPE, c_char_p, c_void_p, cast, py_object, pythonapi
from typing import Any

from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

new_capsule = PYFUNCTYPE(py_object, c_void_p, c_void_p, c_void_p)(("PyCapsule_New", pythonapi))
capsule_name = PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", pythonapi))
capsule_pointer = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))


def numpy_api() -> Any:
    """The table of NumPy's C API."""
    return cast(capsule_pointer(_multiarray_umath._ARRAY_API, None), POINTER(c_void_p))
