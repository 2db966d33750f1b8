"""Python's built-in functions on objects and their attributes."""

from axiswise.errors import Unsupported
from axiswise.frontend import classes
from axiswise.frontend.dtypes import known
from axiswise.frontend.registry import native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Super, Value


def _name(value: Value) -> str:
    if not isinstance(name := known(value), str):
        raise Unsupported("an attribute whose name depends on the data")
    return name


@native(super)
def make_super(t: Tracer, after: Value, receiver: Value) -> Value:
    return Super(after, receiver)


@native(object.__init__)
def initialize(t: Tracer, instance: Value) -> Value:
    return NONE


@native(object.__setattr__)
def store(t: Tracer, instance: Value, name: Value, value: Value) -> Value:
    return classes.store(t, instance, _name(name), value)
