"""`np.errstate` and `np.seterr` inside a function. `frontend.float_errors` acts on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import dicts, operators
from axiswise.frontend.dtypes import VARIABLE, known
from axiswise.frontend.float_errors import ENTERED
from axiswise.frontend.registry import implements, native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Keywords, Tuple, Value

_FLAGS = ("divide", "over", "under", "invalid")


@native(np.errstate)
def error_state(t: Tracer, *, call: Value = NONE, **modes: Value) -> Value:
    """Only a fiber that has exited needs the handler."""
    settings = {flag: known(mode) for flag, mode in modes.items()}
    if VARIABLE in settings.values():
        raise Unsupported("an `np.errstate` that depends on the data")
    operators.evaluate(t, lambda: np.errstate(**settings)(np.geterr)(), ())  # NumPy checks them on entry.
    return operators.evaluate(t, np.errstate, (), **settings)


def _entered(t: Tracer) -> tuple[Value, ...]:
    if not isinstance(states := t.state.pop(ENTERED, Tuple(())), Tuple):
        raise Unsupported("an `np.errstate` that a generator may have left open")
    return states.items


@native(np.errstate.__enter__)
def enter(t: Tracer, state: Value) -> Value:
    t.state[ENTERED] = Tuple((*_entered(t), state))
    return NONE


@native(np.errstate.__exit__)
def leave(t: Tracer, state: Value, *exception: Value) -> Value:
    """It also undoes any `np.seterr` since."""
    states = _entered(t)
    if not (places := [i for i, it in enumerate(states) if known(it) is known(state)]):
        raise Unsupported("an `np.seterr` that undoes an open `np.errstate`")
    _restore(t, states[: places[-1]])
    return NONE


def _restore(t: Tracer, states: tuple[Value, ...]) -> None:
    t.state.pop(ENTERED, None)
    if states:
        t.state[ENTERED] = Tuple(states)


@implements("call under")
def call_under(state: np.errstate, function: Any, /, *args: Any, **keywords: Any) -> Any:
    with state:
        return function(*args, **keywords)


@dataclass(eq=False, repr=False, slots=True)
class _Mode(Value):
    """What `np.geterr` gave for a `flag`, under these `states`. Only `np.seterr` can use it."""

    flag: str
    states: tuple[Value, ...]


@native(np.geterr)
def get_errors(t: Tracer) -> Value:
    _restore(t, states := _entered(t))
    return dicts.new(t, Keywords.of({flag: _Mode(flag, states) for flag in _FLAGS}))


@native(np.seterr)
def set_errors(t: Tracer, all: Value = NONE, **modes: Value) -> Value:
    """As an `np.errstate` that stays open, until it is given what `np.geterr` or an earlier call gave."""
    former = get_errors(t)
    saved = [it.states for flag, it in modes.items() if isinstance(it, _Mode) and it.flag == flag]
    if len(saved) == len(modes) == len(_FLAGS) and len(set(saved)) == 1:
        _restore(t, saved[0])
    elif "call" in modes:
        t.fail()
    else:
        enter(t, error_state(t, all=all, **modes))
    return former
