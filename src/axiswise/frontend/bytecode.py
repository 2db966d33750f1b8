"""Maps the bytecode of Python 3.11 to 3.15 onto one small set of instructions.

This is the only file that knows about versions. `branch` pops a condition and has the successors (true,
false). `for` has (body, exhausted). An iterable stands for its own iterator, which fills as many slots as
the argument of `for` says, and is popped when exhausted. A call has two slots below its arguments, one of
which may hold NULL; versions differ in which. Handlers are left out, since an exception is an exit.
"""

import builtins
import dis
import opcode
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import Any, cast

from axiswise.errors import Unsupported


@dataclass(eq=False, repr=False, slots=True)
class Instruction:
    name: str
    argument: Any
    line: int
    columns: object
    is_guarded: bool = False  # Whether it is in the body of a `try`.
    successors: list["Instruction"] = field(default_factory=list)


_Steps = list[tuple[str, Any]]
_IMPLEMENTATION, _VERSION = sys.implementation.name, sys.version_info[:2]
# Elsewhere nothing compiles, since even a known opcode may have changed its meaning.
IS_TESTED = _IMPLEMENTATION == "cpython" and _VERSION <= (3, 15)
_NULL: _Steps = [("null", None)]
NAMESPACE = ".namespace"  # The variable that holds the names in a class's body.
_NAMESPACE = ("load", NAMESPACE)
_ENTER: _Steps = [("context", "__enter__"), *_NULL, ("constant", ()), ("call", 0)]
_ITERATOR_SLOTS = 2 if _VERSION >= (3, 15) else 1  # The second is for a sequence's index.
_CONVERSIONS = (None, str, repr, ascii)
_IGNORED = {
    *("NOP", "RESUME", "PRECALL", "EXTENDED_ARG", "NOT_TAKEN", "COPY_FREE_VARS", "TO_BOOL", "KW_NAMES"),
    *("END_FOR", "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"),
}
# These keep their argument, under a new name.
_RENAMED = {
    **dict.fromkeys(("LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_CLOSURE"), "load"),
    **dict.fromkeys(("LOAD_CONST", "LOAD_SMALL_INT"), "constant"),
    "POP_TOP": "pop",
    "STORE_FAST": "store",
    "DELETE_FAST": "delete",
    "LOAD_FAST_AND_CLEAR": "take",
    "MAKE_CELL": "make_cell",
    **dict.fromkeys(("LOAD_DEREF", "LOAD_CLASSDEREF"), "load_cell"),
    "STORE_DEREF": "store_cell",
    "STORE_ATTR": "store_attribute",
    "PUSH_NULL": "null",
    "RETURN_GENERATOR": "null",
    "COPY": "copy",
    "SWAP": "swap",
    "BINARY_SUBSCR": "get_item",
    "STORE_SUBSCR": "set_item",
    "DELETE_SUBSCR": "delete_item",
    "BUILD_TUPLE": "tuple",
    "BUILD_LIST": "list",
    "BUILD_SET": "set",
    "SET_ADD": "add_member",
    "SET_UPDATE": "add_members",
    "BUILD_SLICE": "slice",
    "BUILD_STRING": "join_text",
    "BUILD_MAP": "dict",
    "BUILD_CONST_KEY_MAP": "dict_of_keys",
    "MAP_ADD": "add_entry",
    "DICT_MERGE": "merge_dict",
    "DICT_UPDATE": "update_dict",
    "LIST_APPEND": "append",
    "LIST_EXTEND": "extend",
    "LIST_TO_TUPLE": "to_tuple",
    "UNPACK_SEQUENCE": "unpack",
    "UNPACK_EX": "unpack_starred",
    "UNARY_NOT": "not",
    "YIELD_VALUE": "yield",
    "RAISE_VARARGS": "raise",
    "IS_OP": "is",
    "CONTAINS_OP": "in",
    "IMPORT_NAME": "import",
}
_CONSTANT_STEPS = frozenset({"constant", "global", "attribute", "unary", "tuple", "list"})
_UNARY = {"UNARY_NEGATIVE": "-", "UNARY_POSITIVE": "+", "UNARY_INVERT": "~", "INTRINSIC_UNARY_POSITIVE": "+"}
_REFUSED = {
    "STORE_GLOBAL": "an assignment to a global variable",
    "DELETE_GLOBAL": "`del` of a global variable",
    "DELETE_ATTR": "`del` of an attribute",
    "DELETE_DEREF": "`del` of a variable that a closure shares",
    **dict.fromkeys(("MATCH_CLASS", "MATCH_MAPPING", "MATCH_SEQUENCE"), "a `match` on more than values"),
    **dict.fromkeys(("GET_YIELD_FROM_ITER", "SEND"), "`yield from`"),
}


def untested() -> Unsupported:
    python = "Python {}.{} ({})".format(*_VERSION, _IMPLEMENTATION)
    advice = "use CPython 3.11 to 3.15, or a newer axiswise"
    return Unsupported(f"anything on {python}, whose bytecode axiswise does not know", advice)


def _function_parts(flags: int) -> _Steps:
    return [("function_part", bit) for bit in (8, 4, 2, 1) if flags & bit]


def _global(i: dis.Instruction) -> _Steps:
    load, null = [("global", i.argval)], _NULL * ((i.arg or 0) & 1)
    return load + null if _VERSION >= (3, 13) else null + load


def _common_constant(i: dis.Instruction) -> _Steps:
    """The built-ins only guard an inlined copy of `all(generator)` or the like, which None switches off."""
    thing = cast(Any, opcode)._common_constants[i.arg]
    return [("constant", None if thing in (all, any, list, set, tuple) else thing)]


def _intrinsic(i: dis.Instruction) -> _Steps:
    if i.argrepr in _UNARY:
        return [("unary", _UNARY[i.argrepr])]
    return [("to_tuple", None) if i.argrepr == "INTRINSIC_LIST_TO_TUPLE" else ("refuse", i.argrepr)]


_EXPANDED: dict[str, Callable[[Any], _Steps]] = {
    "LOAD_FAST_LOAD_FAST": lambda i: [("load", name) for name in i.argval],
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": lambda i: [("load", name) for name in i.argval],
    "STORE_FAST_STORE_FAST": lambda i: [("store", name) for name in i.argval],
    "STORE_FAST_LOAD_FAST": lambda i: [("store", i.argval[0]), ("load", i.argval[1])],
    "GET_ITER": lambda i: _NULL * (_ITERATOR_SLOTS - 1),
    "FOR_ITER": lambda i: [("for", _ITERATOR_SLOTS)],
    "POP_ITER": lambda i: [("pop", None)] * _ITERATOR_SLOTS,
    "LOAD_GLOBAL": _global,
    "LOAD_ATTR": lambda i: [("attribute", i.argval), *_NULL * (_VERSION >= (3, 12) and i.arg & 1)],
    "LOAD_SUPER_ATTR": lambda i: [("super", None), ("attribute", i.argval), *_NULL * (i.arg & 1)],
    "LOAD_METHOD": lambda i: [("attribute", i.argval), *_NULL],
    "IMPORT_FROM": lambda i: [("copy", 1), ("attribute", i.argval)],
    "LOAD_SPECIAL": lambda i: [("context", i.argrepr), *_NULL],
    "BEFORE_WITH": lambda i: [("copy", 1), ("context", "__exit__"), ("swap", 2), *_ENTER],
    "LOAD_BUILD_CLASS": lambda i: [("constant", builtins.__build_class__)],
    "LOAD_LOCALS": lambda i: [_NAMESPACE],
    "LOAD_NAME": lambda i: [_NAMESPACE, ("name", i.argval)],
    "STORE_NAME": lambda i: [_NAMESPACE, ("constant", i.argval), ("set_item", None)],
    "SETUP_ANNOTATIONS": lambda i: [
        ("dict", 0),
        _NAMESPACE,
        ("constant", "__annotations__"),
        ("set_item", None),
    ],
    "LOAD_FROM_DICT_OR_DEREF": lambda i: [("pop", None), ("load_cell", i.argval)],
    "LOAD_ASSERTION_ERROR": lambda i: [("constant", AssertionError)],
    "LOAD_COMMON_CONSTANT": _common_constant,
    "RETURN_VALUE": lambda i: [("return", None)],
    "RETURN_CONST": lambda i: [("constant", i.argval), ("return", None)],
    "BINARY_OP": lambda i: [("get_item", None) if i.argrepr == "[]" else ("binary", i.argrepr)],
    "COMPARE_OP": lambda i: [("binary", i.argval)],
    "BINARY_SLICE": lambda i: [("slice", 2), ("get_item", None)],
    "STORE_SLICE": lambda i: [("slice", 2), ("set_item", None)],
    "CALL_INTRINSIC_1": _intrinsic,
    "CALL": lambda i: [("constant", ()), ("call", i.arg)],
    "CALL_KW": lambda i: [("call", i.arg)],
    "CALL_FUNCTION_EX": lambda i: [*_NULL * (_VERSION < (3, 14) and not i.arg), ("call_unpacked", None)],
    "MAKE_FUNCTION": lambda i: [("function", None), *_function_parts(i.arg or 0)],
    "SET_FUNCTION_ATTRIBUTE": lambda i: [("function_part", i.arg)],
    "FORMAT_VALUE": lambda i: [*[("constant", "")] * (not i.arg & 4), ("format", _CONVERSIONS[i.arg & 3])],
    "FORMAT_SIMPLE": lambda i: [("constant", ""), ("format", None)],
    "FORMAT_WITH_SPEC": lambda i: [("format", None)],
    "CONVERT_VALUE": lambda i: [("constant", ""), ("format", _CONVERSIONS[i.arg])],
}


def _steps(raw: dis.Instruction) -> _Steps:
    name = raw.opname
    if name in _IGNORED:
        return []
    if name in _RENAMED:
        return [(_RENAMED[name], raw.argval)]
    if name in _EXPANDED:
        return _EXPANDED[name](raw)
    if name in _UNARY:
        return [("unary", _UNARY[name])]
    if name.startswith("POP_JUMP"):
        test: _Steps = [("constant", None), ("is", 0)] if name.endswith("NONE") else []
        return [*test, ("branch", None)]
    if name.endswith("_OR_POP"):
        return [("copy", 1), ("branch", None), ("pop", None)]
    return [("refuse", _REFUSED.get(name, f"the bytecode {name}"))]


def decode(code: CodeType) -> Instruction:
    """The first instruction of `code`; the rest hang from it, with unconditional jumps followed through."""
    raws = list(dis.get_instructions(code))
    position = {raw.offset: index for index, raw in enumerate(raws)}
    return _link(raws, position, _translate(code, raws, position))


def _translate(
    code: CodeType, raws: list[dis.Instruction], position: dict[int, int]
) -> list[list[Instruction]]:
    """The chain of instructions that each raw one becomes. `position` gives the index at an offset."""
    chains: list[list[Instruction]] = []
    line, keywords, guarded = code.co_firstlineno, (), _guarded_offsets(code, raws)
    for index, raw in enumerate(raws):
        line = (raw.positions and raw.positions.lineno) or line
        steps = _steps(raw)
        if raw.opname == "KW_NAMES":
            keywords = code.co_consts[raw.arg or 0]
        elif raw.opname == "CALL" and _is_bare_super(code, raws[index - 2 : index + 1]):
            receiver = code.co_varnames[0]
            load = "load_cell" if receiver in code.co_cellvars else "load"
            steps = [("load_cell", "__class__"), (load, receiver), ("constant", ()), ("call", 2)]
        elif raw.opname == "CALL":
            steps[0], keywords = ("constant", keywords), ()
        elif _VERSION >= (3, 13) and index and raws[index - 1].opname == "END_FOR":
            steps = []  # It pops the iterator, which `for` has done.
        elif raw.opname.startswith("JUMP_BACKWARD") and not any(chains[position[raw.argval] :]):
            steps = [("pass", None)]  # An empty endless loop needs something to stand on.
        chains.append([Instruction(*step, line, raw.positions, raw.offset in guarded) for step in steps])
    _find_constant_returns([it for chain in chains for it in chain])
    return chains


def _is_bare_super(code: CodeType, raws: list[dis.Instruction]) -> bool:
    """Python 3.11 leaves it to `super()` to find its arguments in the frame."""
    is_method = code.co_argcount > 0 and "__class__" in code.co_freevars
    wanted = [("LOAD_GLOBAL", "super"), ("PRECALL", 0), ("CALL", 0)]
    return is_method and [(raw.opname, raw.argval) for raw in raws] == wanted


def _find_constant_returns(instructions: list[Instruction]) -> None:
    """Gives such a `return` the steps that make its value, which may be `np.nan` or a tuple too."""
    steps: _Steps = []
    for it in instructions:
        if it.name == "return":
            it.argument = _last_value(steps)
        if it.name in _CONSTANT_STEPS:
            steps.append((it.name, it.argument))
        elif it.name not in ("swap", "refuse"):  # These leave a handler.
            steps = []


def _last_value(steps: _Steps) -> tuple[tuple[str, Any], ...]:
    """Those that make the top of the stack, or none if it depends on earlier ones."""
    lacking = 1
    for count, (name, argument) in enumerate(reversed(steps), 1):
        lacking += argument - 1 if name in ("tuple", "list") else -(name in ("constant", "global"))
        if not lacking:
            return tuple(steps[-count:])
    return ()


def steps_in(code: CodeType) -> _Steps:
    """The name and the argument of each instruction, in its handlers too."""
    return [step for raw in dis.get_instructions(code) if IS_TESTED for step in _steps(raw)]


@lru_cache(maxsize=256)
def constants_in_instructions(code: CodeType) -> list[Any]:
    """From Python 3.14 on, `co_consts` lacks the small ints."""
    return [argument for name, argument in steps_in(code) if name == "constant" and type(argument) is int]


def constant_returns(code: CodeType) -> list[Instruction]:
    """Those in its handlers too."""
    raws = list(dis.get_instructions(code))
    chains = _translate(code, raws, {raw.offset: index for index, raw in enumerate(raws)})
    return [it for chain in chains for it in chain if it.name == "return" and it.argument]


def _link(
    raws: list[dis.Instruction], position: dict[int, int], chains: list[list[Instruction]]
) -> Instruction:
    def first_at(index: int) -> Instruction:
        while not chains[index]:
            index = position[raws[index].argval] if raws[index].opname.startswith("JUMP") else index + 1
        return chains[index][0]

    for index, (raw, chain) in enumerate(zip(raws, chains, strict=True)):
        for step, instruction in enumerate(chain, 1):
            if instruction.name in ("return", "raise", "refuse"):
                continue
            following = position[raw.argval] if instruction.name == "pass" else index + 1
            instruction.successors = [chain[step] if step < len(chain) else first_at(following)]
            if instruction.name in ("branch", "for"):
                jumps_if_false = instruction.name == "for" or "FALSE" in raw.opname or "NOT_" in raw.opname
                instruction.successors.insert(1 if jumps_if_false else 0, first_at(position[raw.argval]))
    return first_at(0)


def _guarded_offsets(code: CodeType, raws: list[dis.Instruction]) -> set[int]:
    """Those from which an exception may reach an `except` or a `finally`.

    Any other handler, of a `with`, a comprehension or a generator, passes it on to the one that covers it.
    """
    entries = cast(Any, dis.Bytecode(code)).exception_entries if code.co_exceptiontable else ()
    handlers = {offset: entry.target for entry in entries for offset in range(entry.start, entry.end, 2)}
    starts = ((a, b) for a, b in pairwise(raws if handlers else ()) if a.opname == "PUSH_EXC_INFO")
    guarded: set[int] = set()
    catching = {raw.offset for raw, following in starts if following.opname != "WITH_EXCEPT_START"}
    while catching:
        catching = {offset for offset, handler in handlers.items() if handler in catching} - guarded
        guarded |= catching
    return guarded
