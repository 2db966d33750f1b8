"""The table of `aw.implements`. Every trace assumes its keys, and captures the stand-ins it calls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Function = Callable[..., Any]
STAND_INS: dict[Function, Function] = {}


@dataclass(eq=False)
class WithStandIn:
    """Carries a function's stand-in into a lazy result, which may run later or in another process."""

    function: Function
    stand_in: Function

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.function(*args, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name == "function":  # While it is unpickled.
            raise AttributeError(name)
        return getattr(self.function, name)


def replaced_functions(_: object, __: None) -> tuple[Function, ...]:
    return tuple(STAND_INS)


def position_of(thing: object) -> int | None:
    """Its place in the table. Each look-up of a method makes a new object, which equals the last."""
    is_method = hasattr(type(thing), "__self__")
    places = (i for i, it in enumerate(tuple(STAND_INS)) if it is thing or (is_method and it == thing))
    return next(places, None)


def stand_in_at(_: object, position: int) -> Function:
    return tuple(STAND_INS.values())[position]
