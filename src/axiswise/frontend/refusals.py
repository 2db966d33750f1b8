"""What becomes of an `Unsupported`: an exit on its own path, or, if no path returns, the call's fallback."""

from typing import TYPE_CHECKING, NamedTuple

from axiswise.errors import Unsupported
from axiswise.frontend.bytecode import Instruction
from axiswise.frontend.sites import Cause
from axiswise.ir import nodes as ir

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer

_KEEPING = frozenset({"store", "store_cell", "return", "yield", "refuse"})


class Refusal(NamedTuple):
    """`instruction` is the last of the user's own that had begun."""

    error: Unsupported
    instruction: Instruction | None
    is_in_library: bool


def exit_for(t: "Tracer", error: Unsupported) -> ir.Exit:
    """The inside of another package means nothing to the user, so there it names the way in."""
    frames = t.running
    users = next((frame for frame in reversed(frames) if frame.is_users), None)
    above = frames[frames.index(users) + 1 :] if users else frames
    if foreign := next((frame for frame in above if not frame.is_library), None):
        entry = f"`{foreign.function.code.co_name}` from {foreign.package}"
        error = Unsupported(f"a call to {users.callee_name}" if users and users.callee_name else entry)
    t.line = error.location = error.location or t.line
    t.refusals.append(Refusal(error, users.instruction if users else None, t.in_library))
    return t.exit_statement(Cause.UNSUPPORTED, error.construct, error.advice)


def refuse_function(t: "Tracer") -> None:
    """For one of which no path returns. Unless they all raise, it falls back."""
    # A check for a rare case, which other fibers get past, is not to blame.
    # Nor is one in a library function that a later refusal has stopped.
    last = {at: it.construct for it, at, _ in t.refusals if not (at and t.begun & set(at.successors))}
    blocking = set(last.values())
    for site in (t.sites[it.site] for it in ir.walk(t.out) if isinstance(it, ir.Exit)):
        if site.cause is Cause.UNSUPPORTED and site.reason in blocking:
            raise site.refusal()


def hiding_a_result(t: "Tracer") -> Unsupported | None:
    """The first refusal behind which the function may compute a result of some unknown type."""
    for error, instruction, is_in_library in t.refusals:  # Its special cases keep the usual types.
        is_passed = instruction is None or not t.begun.isdisjoint(instruction.successors)
        if not (is_passed and is_in_library) and (
            instruction is None or _hides_a_value(instruction, t.begun)
        ):
            return error
    return None


def hides_effects(t: "Tracer") -> bool:
    """Whether a fiber that exits may warn, or run any of the user's code that was not traced."""
    has_own = any(not it.is_in_library for it in t.refusals)
    return has_own or any(it.cause in (Cause.WARNING, Cause.GUARDED_EXCEPTION) for it in t.sites)


def _hides_a_value(start: Instruction, traced: set[Instruction]) -> bool:
    """Whether the code from there, until it meets `traced` code, keeps or returns more than a constant."""
    hidden = [start]
    for it in hidden:
        leaves_a_value = it.name not in ("pop", "branch", "set_item") and not traced.isdisjoint(it.successors)
        if leaves_a_value or (it.name in _KEEPING and not (it.name == "return" and it.argument)):
            return True
        hidden += [later for later in it.successors if later not in traced and later not in hidden]
    return False
