"""Dicts whose keys are constants. A function may change only those that it has made."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, cast

from axiswise.errors import Unsupported
from axiswise.frontend import numbers, operators
from axiswise.frontend.builder import Misspeculation
from axiswise.frontend.captures import DICTS, entry
from axiswise.frontend.dtypes import VARIABLE, constant, known
from axiswise.frontend.tracer import Label, Tracer
from axiswise.frontend.values import (
    NONE,
    UNBOUND,
    Captured,
    Choice,
    Dict,
    Frozen,
    Identity,
    Keywords,
    Opaque,
    Scalar,
    Tuple,
    Value,
    describe,
    options_of,
)

MOST_COMPARED = 256  # A key that depends on the data is compared with each entry's.
_CHANGED = "a changed dict"  # Once refuted, dicts have an identity, which makes them harder to join.


def is_dict(value: Value) -> bool:
    return value.kind in DICTS if isinstance(value, Captured) else isinstance(value, (Keywords, Dict))


def kind_of(t: Tracer, mapping: Keywords | Dict) -> type:
    options = options_of(t.state[mapping.identity]) if isinstance(mapping, Dict) else (mapping,)
    return next(it.kind for it in options if isinstance(it, Keywords))


def make(keys: Value, values: Sequence[Value]) -> Keywords:
    if (names := known(keys)) is VARIABLE:
        raise Unsupported("a dict whose keys depend on the data")
    return Keywords.of(dict(zip(names, values, strict=True)))


def new(t: Tracer, contents: Keywords) -> Value:
    if _CHANGED not in t.refuted:
        return contents
    made = Dict(Identity())
    frame = next((it for it in reversed(t.running) if not it.is_library), None)
    if frame and frame.instruction and not contents.names and contents.kind is dict:
        # An empty one becomes the library's hash table, once it has been given a key that is no constant.
        place = f"the keys of a dict in {frame.function.code.co_qualname}, at {frame.instruction.columns}"
        if place in t.refuted:
            return t.invoke("table")
        t.empty_dicts[made.identity] = place
    t.state[made.identity] = contents
    return made


def changeable(t: Tracer, contents: Keywords) -> Dict:
    return _to_change(t, new(t, contents))


def _to_change(t: Tracer, mapping: Value, *parts: str) -> Dict:
    if isinstance(mapping, Keywords) and _CHANGED not in t.refuted:
        raise Misspeculation(_CHANGED)
    if not isinstance(mapping, Dict):
        raise Unsupported("a change to a dict from outside the function", "change a copy of it")
    if any((mapping.identity, part) in t.maybe_viewed for part in parts):
        raise Unsupported("a change to a dict whose keys or values are being read", "change a copy of it")
    return mapping


def assign(t: Tracer, mapping: Value, key: Value, value: Value) -> Value:
    _require_table(t, _to_change(t, mapping), key := t.captures.pin(key))
    return update(t, mapping, make(Tuple((key,)), [value]))


def _require_table(t: Tracer, mapping: Dict, key: Value) -> None:
    if known(key) is VARIABLE and not isinstance(key, Opaque) and mapping.identity in t.empty_dicts:
        raise Misspeculation(t.empty_dicts[mapping.identity])


def update(t: Tracer, mapping: Value, more: Keywords) -> Value:
    are_new = not set(more.names) <= set(entries(t, mapping).names)
    changed = _to_change(t, mapping, "values", *["keys"] * are_new)
    t.state[changed.identity] = merge(t, changed, more, may_replace=True)
    return NONE


def delete(t: Tracer, mapping: Value, key: Value) -> Value:
    changed, old = _to_change(t, mapping, "keys", "values"), entries(t, mapping)
    (name,), left = make(Tuple((t.captures.pin(key),)), [NONE]).names, old.as_dict()
    if left.pop(name, None) is None:
        t.fail()
    t.state[changed.identity] = replace(Keywords.of(left), kind=old.kind)
    return NONE


def view(t: Tracer, mapping: Value, part: Literal["keys", "values"]) -> Value:
    """Its keys or its values. Python's view would show later changes, so those are refused."""
    t.maybe_viewed.add((getattr(mapping, "identity", None), part))
    found = entries(t, mapping)
    return constant(found.names) if part == "keys" else Tuple(found.items)


def entries(t: Tracer, mapping: Value) -> Keywords:
    if isinstance(mapping, Dict):  # Unbound on the paths that never made it.
        mapping, *others = set(options_of(t.state[mapping.identity])) - {UNBOUND}
        if others:
            raise Unsupported("a dict whose keys depend on the data", "give it all its keys at the start")
    found = t.captures.entries(mapping) if isinstance(mapping, Captured) else mapping
    if not isinstance(found, Keywords):
        raise Unsupported(f"{describe(mapping)} in place of a dict")
    return found


def merge(t: Tracer, first: Value, second: Value, *, may_replace: bool) -> Keywords:
    some, more = entries(t, first), entries(t, second)
    if not (may_replace or set(some.names).isdisjoint(more.names)):
        raise Unsupported("a keyword that is given twice")
    return replace(make(constant(some.names + more.names), some.items + more.items), kind=some.kind)


def look_up(
    t: Tracer, mapping: Value, key: Value, found: Callable[[Value], Value], missing: Callable[[], Value]
) -> Value:
    if isinstance(mapping, Dict):  # Its keys may differ from path to path.
        contents = t.state[mapping.identity]
        if isinstance(contents, Choice):
            contents = contents.narrowed(lambda _, it: it is not UNBOUND)
        return t.dispatch([contents], lambda it: look_up(t, it, key, found, missing))
    if not is_dict(mapping):
        raise Unsupported(f"indexing {describe(mapping)}")
    name = known(t.captures.pin(key))
    if name is VARIABLE:
        return _search(t, entries(t, mapping), key, found, missing)
    if isinstance(mapping, Keywords):
        value = mapping.as_dict().get(name, UNBOUND)
    else:
        value = t.captures.follow(cast(Captured, mapping).source, entry, name)
    return missing() if value is UNBOUND else found(value)


def as_key(t: Tracer, value: Value) -> Value:
    """Keys and members of sets match by hash, so `np.float32(0.1)` is not 0.1, though `==` says so."""
    return numbers.to_python(t, value) if isinstance(value, Scalar) else value


def _search(
    t: Tracer, table: Keywords, key: Value, found: Callable[[Value], Value], missing: Callable[[], Value]
) -> Value:
    names = [constant(name) for name in table.names]
    if (
        not names
        and isinstance(key, (Scalar, Tuple, Frozen))
        and all(isinstance(it, Scalar) for it in getattr(key, "items", ()))
    ):
        return missing()
    if len(names) > MOST_COMPARED or not all(isinstance(value, Scalar) for value in (key, *names)):
        raise Unsupported(
            "a look-up in this dict with a key that depends on the data", "index an array instead"
        )

    def each(done: Label) -> None:
        wanted = as_key(t, key)
        for name, value in zip(names, table.items, strict=True):
            matches = operators.truth(t, operators.binary(t, "==", wanted, as_key(t, name)))
            t.when(matches, lambda: t.jump(done, found(value)))  # noqa: B023
        t.jump(done, missing())

    return t.block(each)
