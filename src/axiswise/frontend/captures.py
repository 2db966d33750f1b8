"""Everything that a function takes from outside: arguments, globals, closures, attributes.

Each is a `CaptureSource`: a path from the call's own objects, and what the kernel assumes about its end.
Numbers and arrays become the kernel's arguments, so only their types are assumed. A later call walks the
paths again, and reuses the kernel if every assumption holds. `lifting` records them.
"""

import functools
import inspect
import sys
import types
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import foreign
from axiswise.frontend.registry import Native
from axiswise.frontend.values import UNBOUND
from axiswise.interop.containers import holder_of
from axiswise.interop.ndarrays import as_array, as_number, is_plain, is_tensor
from axiswise.system import STANDARD_LIBRARY
from axiswise.types import WEAK_TYPES, is_supported

MISSING = UNBOUND.object
LAZY_IMPORT = getattr(types, "LazyImportType", None)  # What `lazy import` binds until the first use.
DICTS = (dict, OrderedDict)
Step = Callable[[Any, Any], Any]
_LONGEST_TUPLE = 16  # Longer tuples of numbers are passed as arrays.
_CONSTANT_TYPES = frozenset({bool, int, str, bytes, types.NoneType, types.EllipsisType})
_CONSTANT_FAMILIES = (
    np.dtype,
    types.ModuleType,
    types.BuiltinFunctionType,
    type,
    np.ufunc,
    type(np.mean),
    types.FunctionType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    Native,
)
_PLAIN_DESCRIPTORS = (types.FunctionType, staticmethod, classmethod, types.MemberDescriptorType)
_BUILT_IN_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)
_FLOATS = frozenset({float, complex, np.float32, np.float64})
_TIMES = frozenset({np.datetime64, np.timedelta64})  # Their class does not give their unit.
_STANDARD = sys.stdlib_module_names - {"colorsys"}  # That one is plain arithmetic.
_LIBRARY = "axiswise.library"
_NOT_TRACED = frozenset({"numpy", "axiswise", *foreign.PACKAGES})


@dataclass
class CaptureSource:
    parent: int  # -1 is the list of the call's own objects.
    step: Step
    key: Any
    assumption: Callable[[Any], Any]
    expected: Any

    def __post_init__(self) -> None:
        """A module or a built-in is most quickly checked by being the `same` object."""
        form = self.expected if self.assumption in (form_of, as_constant) else None
        is_identity = type(form) is tuple and len(form) == 2 and type(form[1]) is form[0]
        self.same = self.expected[1] if is_identity else object()


def global_named(function: Any, name: str) -> Any:
    found = function.__globals__.get(name, MISSING)
    if type(found) is LAZY_IMPORT:
        try:
            return eval(name, function.__globals__)  # Unlike its `resolve`, this rebinds the name.
        except Exception as error:  # The function may never reach the name.
            raise Unsupported(f"`{name}`, whose lazy import raises {error!r}") from None
    return function.__builtins__.get(name, MISSING) if found is MISSING else found


def cell_contents(function: Any, position: int) -> Any:
    try:
        return function.__closure__[position].cell_contents
    except ValueError:
        return MISSING


def plain_attribute(thing: Any, name: str) -> Any:
    """The attribute if reading it runs no user code, and otherwise the descriptor that would run."""
    found = inspect.getattr_static(thing, name, MISSING)
    if (found is MISSING or type(found) is LAZY_IMPORT) and isinstance(thing, types.ModuleType):
        return getattr(thing, name, MISSING)
    return getattr(thing, name, MISSING) if isinstance(found, _PLAIN_DESCRIPTORS) else found


def has_plain_attribute(thing: Any, name: str) -> bool | None:
    """None if only running the user's code could tell."""
    if isinstance(thing, types.ModuleType):
        return hasattr(thing, name)
    found = inspect.getattr_static(thing, name, MISSING)
    if found is MISSING:
        return None if hasattr(type(thing), "__getattr__") else False
    if isinstance(found, (*_PLAIN_DESCRIPTORS, types.GetSetDescriptorType, *_BUILT_IN_METHODS)):
        return hasattr(thing, name)
    return None if hasattr(type(found), "__get__") else True


def attribute_or_missing(thing: Any, name: str) -> Any:
    return getattr(thing, name, MISSING)


def own_member(kind: type, name: str) -> Any:
    return vars(kind).get(name, MISSING)


def class_member(kind: type, key: tuple[str, int]) -> Any:
    """What a class holds under a name, from some place in its MRO on. No descriptor runs."""
    name, start = key
    return next((vars(base)[name] for base in kind.__mro__[start:] if name in vars(base)), MISSING)


def takes_any_attribute(kind: type) -> bool:
    return kind.__dictoffset__ != 0


def is_library_class(thing: object) -> bool:
    return isinstance(thing, type) and thing.__module__.startswith(_LIBRARY)


def is_library_function(thing: object) -> bool:
    return isinstance(thing, types.FunctionType) and (thing.__module__ or "").startswith(_LIBRARY)


def module_attribute(_: object, names: tuple[str, str]) -> Any:
    return getattr(sys.modules.get(names[0]), names[1], MISSING)


def imported(_: object, name: str) -> Any:
    return sys.modules.get(name) or MISSING


def package_of(function: Any, _: None) -> Any:
    return function.__globals__.get("__package__")


def warning_may_raise(_: object, category: type[Warning]) -> bool:
    """Whether the filters now make an exception of some warnings of this category, or of a subclass."""
    if getattr(sys.flags, "context_aware_warnings", False):  # Then they cannot be read.
        return True
    for action, message, kind, module, line in warnings.filters:
        kinds = kind if isinstance(kind, tuple) else (kind,)
        if action == "error" and any(issubclass(category, it) or issubclass(it, category) for it in kinds):
            return True
        if issubclass(category, kind) and not (message or module or line):
            return False
    return False


def is_logged(logger: Any, level: int) -> bool:
    return bool(logger.isEnabledFor(level))


def entry(mapping: dict[Any, Any], key: Any) -> Any:
    return mapping.get(key, MISSING)


def key_parts(keys: Iterable[Any]) -> list[Any]:
    """A dict's keys, with those that are tuples taken apart."""
    return [part for key in keys for part in (key_parts(key) if type(key) is tuple else (key,))]


def key_part(mapping: dict[Any, Any], position: int) -> Any:
    return key_parts(mapping)[position]


def numeric_keys(keys: Iterable[Any]) -> str:
    """What `==` does not tell apart: 1 from 1.0, and 0.0 from -0.0."""
    return repr([numeric_keys(key) if isinstance(key, tuple) else key for key in keys if has_numbers(key)])


def has_numbers(key: Any) -> bool:
    return isinstance(key, (int, float, np.number, np.bool_, tuple))


def part_of(number: Any, name: str) -> Any:
    return getattr(
        number if isinstance(number, (complex, np.generic)) else as_array(number, "argument"), name
    )


def length(sequence: Sequence[Any], _: None) -> int:
    return len(sequence)


def is_traced(thing: Any) -> bool:
    """Whether its own bytecode is compiled. The library stands in for NumPy's and Python's functions."""
    if not isinstance(thing, types.FunctionType):
        return False
    return _is_user_code(thing.__globals__.get("__name__"), thing.__code__.co_filename)


@functools.lru_cache(maxsize=256)
def _is_user_code(module: str | None, filename: str) -> bool:
    package = (module or "").partition(".")[0]
    is_standard = package in _STANDARD and filename.startswith(STANDARD_LIBRARY)
    return not is_standard and (package not in _NOT_TRACED or ".tests." in (module or ""))


def number_type(sequence: Sequence[Any]) -> type | None:
    """The one type of a sequence's items, if it is passed as an array of them."""
    if type(sequence) is not list and (type(sequence) is not tuple or len(sequence) <= _LONGEST_TUPLE):
        return None
    kind, *others = set(map(type, sequence)) or [object]
    if others or (kind is int and not -(1 << 63) <= min(sequence) <= max(sequence) < 1 << 63):
        return None
    if kind is bool:  # A few flags stay constants, as a single one does.
        return kind if len(sequence) > _LONGEST_TUPLE else None
    is_number = kind in WEAK_TYPES or (issubclass(kind, np.generic) and is_supported(np.dtype(kind)))
    return kind if is_number and kind not in _TIMES else None


def form_of(thing: Any) -> object:
    """All that a kernel assumes about an object, unless it needs a number's very value."""
    kind = type(thing)
    if kind in _FLOATS or (kind is int and -(1 << 63) <= thing < 1 << 63):
        return kind
    if kind in _TIMES:
        return (kind, thing.dtype)
    if kind is types.FunctionType and is_traced(thing):
        code = thing.__code__
        return (code, code.co_filename, len(thing.__defaults__ or ()), *(thing.__kwdefaults__ or ()))
    if is_dict_method(thing):
        return (dict, thing.__name__)
    if kind in _CONSTANT_TYPES or isinstance(thing, _CONSTANT_FAMILIES) or thing is MISSING:
        return (kind, thing)
    if is_plain(thing):
        return (np.ndarray, as_array(thing, "array").dtype, thing.ndim)
    if kind is list or isinstance(thing, tuple):
        return (kind, number_type(thing) or len(thing))
    if kind is range and max(abs(thing.start), abs(thing.stop), abs(thing.step)) >= 1 << 62:
        return (kind, thing)  # Its length might not fit in 64 bits.
    if kind is functools.partial:
        return (kind, len(thing.args), *thing.keywords)
    if callable(thing) and foreign.name_of(thing):
        return (kind, thing)
    return form_of(as_array(thing, "argument")) if is_tensor(thing) and not holder_of(kind) else kind


def is_dict_method(thing: Any) -> bool:
    return type(thing) is types.BuiltinMethodType and type(thing.__self__) is dict


def itself(thing: Any) -> Any:
    return thing


def as_constant(thing: Any) -> object:
    return type(thing), thing


def exactly(thing: Any) -> object:
    return np.asarray(as_number(thing)).tobytes()


def resolve(sources: list[CaptureSource], roots: Sequence[object]) -> list[Any] | None:
    """The object at the end of each path, or None if an assumption fails."""
    found: list[Any] = []
    for source in sources:
        thing = source.step(roots if source.parent < 0 else found[source.parent], source.key)
        if thing is not source.same and source.assumption(thing) != source.expected:
            return None
        found.append(thing)
    return found


def may_change(thing: types.ModuleType | type) -> bool:
    """Whether its attributes are a user's settings, as opposed to NumPy's or Python's own."""
    if isinstance(thing, type) and issubclass(thing, (BaseException, np.generic)):
        return False
    name = thing.__name__ if isinstance(thing, types.ModuleType) else thing.__module__
    return _is_user_code(name, getattr(sys.modules.get(name), "__file__", None) or sys.base_prefix)
