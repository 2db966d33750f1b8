"""`warnings` and `contextlib.suppress`. A fiber that exits does the warning or the catching, in Python."""

import contextlib
import warnings

from axiswise.errors import Unsupported
from axiswise.frontend.captures import warning_may_raise
from axiswise.frontend.dtypes import constant, known
from axiswise.frontend.registry import native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Opaque, Static, Value, describe, is_none

_SUPPRESS, _CATCH = Static(contextlib.suppress(Exception)), Static(warnings.catch_warnings())
_EMPTY, _ANY_WARNING = constant(""), Static(Warning)


def _category(value: Value) -> type:
    if not (isinstance(kind := known(value), type) and issubclass(kind, Warning)):
        raise Unsupported(f"{describe(value)} as a warning's category")
    return kind


@native(warnings.warn)
def warn(t: Tracer, message: Value, category: Value = NONE, stacklevel: Value = NONE) -> Value:
    kind = message.kind if isinstance(message, Opaque) else type(known(message))
    if kind is not str and not issubclass(kind, Warning):
        raise Unsupported(f"{describe(message)} as a warning", "make it a string")
    if kind is str:
        kind = UserWarning if is_none(category) else _category(category)
    if t.is_guarded and known(t.captures.follow(-1, warning_may_raise, kind)):
        t.fail()  # It may be caught, so the first fiber does not speak for the others.
    t.warn()
    return NONE


@native(warnings.catch_warnings)
def catch_warnings(t: Tracer, *, action: Value = NONE, category: Value = _ANY_WARNING) -> Value:
    if not is_none(action):
        _require_harmless(action, category)
    return _CATCH


@native(warnings.simplefilter)
def simplefilter(t: Tracer, action: Value, category: Value = _ANY_WARNING) -> Value:
    _require_harmless(action, category)
    if not any(frame.is_inside(warnings.catch_warnings) for frame in t.running):
        t.warn()  # It outlives the call, and one fiber in Python sets it for all.
    return NONE


@native(warnings.filterwarnings)
def filterwarnings(
    t: Tracer, action: Value, message: Value = _EMPTY, category: Value = _ANY_WARNING, module: Value = _EMPTY
) -> Value:
    if not (isinstance(known(message), str) and isinstance(known(module), str)):
        raise Unsupported("a warning filter that depends on the data")
    return simplefilter(t, action, category)


def _require_harmless(action: Value, category: Value) -> None:
    """An error would be made of NumPy's warnings too, which kernels do not issue."""
    _category(category)
    if known(action) not in ("ignore", "always", "default", "module", "once"):
        raise Unsupported("a warning filter that raises")


@native(contextlib.suppress)
def suppress(t: Tracer, *exceptions: Value) -> Value:
    """`CallFrame.failure` looks for it."""
    return _SUPPRESS


@native(contextlib.suppress.__enter__, contextlib.suppress.__exit__)
@native(warnings.catch_warnings.__enter__, warnings.catch_warnings.__exit__)
def enter_or_leave(t: Tracer, manager: Value, *exception: Value) -> Value:
    return NONE
