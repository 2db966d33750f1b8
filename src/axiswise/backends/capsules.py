"""Python's C functions for capsules. Not `ctypes.pythonapi`'s own objects, whose types others set too."""

from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object, pythonapi

new_capsule = PYFUNCTYPE(py_object, c_void_p, c_void_p, c_void_p)(("PyCapsule_New", pythonapi))
capsule_name = PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", pythonapi))
capsule_pointer = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
