"""What the public calls need of a caller's sparse tensor."""

import copy
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from axiswise.interop.ndarrays import as_array
from axiswise.interop.tensors.array_library import NUMPY, ArrayLibrary, library_of
from axiswise.ragged import memory
from axiswise.runtime.exporting import exported
from axiswise.sparse.calling import bare
from axiswise.sparse.pattern import Pattern, Stored, index_type
from axiswise.types import Array, DType, Shape


class Adapter(ABC):
    """`stored` has not been checked. It views the tensor's own arrays, unless the format needs converting."""

    LIBRARY: ClassVar[str]

    def __init__(self, module: Any, tensor: Any, name: str) -> None:
        self.module, self.tensor, self.name = module, tensor, name
        self.shape: Shape = tuple(map(int, tensor.shape))
        if not self.shape:
            raise ValueError(f"`{name}` must have at least one axis")
        self.library: ArrayLibrary | None = NUMPY
        self.stored = self.read()

    @staticmethod
    @abstractmethod
    def recognizes(module: Any, tensor: Any) -> bool: ...

    @abstractmethod
    def read(self) -> Stored: ...

    @abstractmethod
    def like(self, result: Stored) -> Any:
        """A tensor of the same class and format. `result` is canonical, and has the format of `stored`."""

    def take(self, result: Stored) -> None:
        """Makes the tensor hold `result`. Its old index arrays are left alone, as others may share them."""
        vars(self.tensor).update(vars(self.like(result)))

    def borrow(self, dense: Any) -> Array:
        return bare(dense, self.name)

    def borrow_values(self, dense: Any) -> Array:
        """They also tell the kind of dense array to give back, and the device."""
        self.library = library_of(array := as_array(dense, self.name))
        return self.borrow(array)

    def can_hold(self, dtype: DType) -> bool:
        return True

    def dense(self, array: Array) -> Any:
        """The library's kind of dense array."""
        return exported(array, self.library)

    def copy_with(self, **attributes: Any) -> Any:
        """Constructors would check the arrays again on one thread, and may change their types."""
        result = copy.copy(self.tensor)
        vars(result).update(attributes)
        return result

    def index_arrays(self, pattern: Pattern) -> tuple[Array, Any]:
        """Its pointers and its indices, in the tensor's own index type if that reaches far enough."""
        format, pointers, indices = pattern.format, pattern.pointers, pattern.indices
        largest = max(*format.widths, pattern.count)
        dtype = index_type(largest, self.stored.pattern.indices[0])
        if any(index.dtype != dtype for index in indices):
            indices = [memory.cast(index, dtype) for index in indices]
        return memory.cast(pointers, dtype), indices
