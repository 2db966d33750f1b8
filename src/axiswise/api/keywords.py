"""Keywords that a call takes for itself, unless the user's function has a parameter of that name."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # Some built-in functions have no signature.
        return {}


def take(name: str, keywords: dict[str, Any], function: Callable[..., Any]) -> Any:
    """Takes it out of `keywords`. None if it is not there, or is the function's."""
    return None if name not in keywords or name in _parameters(function) else keywords.pop(name)


def take_axis(axis: Any, keywords: dict[str, Any], function: Callable[..., Any]) -> Any:
    """`axis`, or else the `dim` among `keywords`. If both are given, one must be the function's."""
    if "dim" not in keywords or "dim" in (own := _parameters(function)):
        return axis
    if axis is not None and "axis" in own:
        keywords["axis"], axis = axis, None
    if axis is not None and any(it.kind is it.VAR_KEYWORD for it in own.values()):
        return axis
    return axis_or_dim(axis, keywords.pop("dim"))


def axis_or_dim(axis: Any, dim: Any) -> Any:
    if axis is not None and dim is not None:
        raise TypeError("`dim` is another name for `axis`; pass only one of them")
    return dim if axis is None else axis
