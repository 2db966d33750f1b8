"""A logger's calls at a level that it ignores, which have no effect."""

import logging
from functools import partial

from axiswise.errors import Unsupported
from axiswise.frontend.captures import is_logged
from axiswise.frontend.dtypes import known
from axiswise.frontend.registry import native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Captured, Value
from axiswise.types import STORABLE


def _log(level: int, t: Tracer, logger: Value, message: Value, /, *args: Value, **keywords: Value) -> Value:
    if not isinstance(logger, Captured) or known(t.captures.follow(logger.source, is_logged, level)):
        raise Unsupported("a message that a logger emits")
    return NONE


for _name in ("debug", "info", "warning"):
    native(getattr(logging.Logger, _name), kinds=STORABLE)(partial(_log, getattr(logging, _name.upper())))
