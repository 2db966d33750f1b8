"""A name for a kernel that is the same in every process, and differs whenever the code for it might.

It walks the nodes' fields, so that it cannot miss a new one. Only an operation's line is left out: a function
that moves, or a notebook's cell that is run again, needs no new code.
"""

import hashlib
import struct
from typing import Any

from axiswise.ir.nodes import Const, Kernel, Op, Var


def digest(kernel: Kernel) -> str:
    names: dict[object, str] = {}
    words: list[str] = []

    def write(node: Any) -> None:
        kind = type(node)
        if kind is Op:
            words.append(node.name)
            write([node.result, *node.args])
        elif kind is list or kind is tuple:
            words.append(f"[{len(node)}")
            for item in node:
                write(item)
        elif kind is Var:
            words.append(names.get(node) or names.setdefault(node, f"%{len(names)}{node.type.name}"))
        elif kind is Const:
            parts = node.value.real, node.value.imag
            value = struct.pack("2d", *parts).hex() if node.type.is_inexact else node.value  # NaNs differ.
            words.append(f"{value}{node.type.name}")
        elif kind is frozenset:  # Of values that have been met already.
            words.append(repr(sorted(names[item] for item in node)))
        elif not hasattr(kind, "__dataclass_fields__"):
            words.append(repr(node))
        elif node in names:
            words.append(names[node])
        else:
            words.append(names.setdefault(node, f"@{len(names)}{kind.__name__}"))
            for field in kind.__dataclass_fields__:
                write(getattr(node, field))

    write(kernel)
    return hashlib.blake2b(" ".join(words).encode()).hexdigest()
