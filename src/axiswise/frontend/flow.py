"""Finds the nesting of a function's control flow, by the dominator tree (Ramsey, "Beyond Relooper").

A node with one way in runs where it is reached. Any other is a follower of the node that dominates it:
reaching it is a jump to the end of a block. What comes after a loop follows the loop as a whole, even with
one way in, so that lanes run it together once they have all left.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType

from axiswise.errors import Unsupported
from axiswise.frontend import budget
from axiswise.frontend.bytecode import Instruction, decode

_EFFECTS = frozenset({"return", "yield", "refuse", "import", "context", "set_item", "delete_item"})
_EFFECTS |= {"store_attribute"}
_READS = frozenset({"load", "take", "delete", "make_cell", "load_cell", "store_cell"})


@dataclass(eq=False, repr=False)
class BasicBlock:
    """A basic block. A `for` instruction is always alone in its node, which heads a loop."""

    instructions: list[Instruction]
    successors: list["BasicBlock"] = field(default_factory=list)
    predecessors: list["BasicBlock"] = field(default_factory=list)
    order: int = 0
    loop: set["BasicBlock"] = field(default_factory=set)  # The members of the loop that it heads.
    followers: list["BasicBlock"] = field(default_factory=list)
    loop_followers: list["BasicBlock"] = field(default_factory=list)
    is_follower: bool = False
    weight: int = 1  # How many nodes run in place from here.
    live: set[str] = field(default_factory=set)  # Variables that may be read before they are next written.
    updated: list[str] = field(default_factory=list)  # Those of them that its loop writes.


@lru_cache(maxsize=2048)
def structure(code: CodeType, filename: str) -> BasicBlock:
    """The entry node. Code objects from two files can be equal, hence `filename`."""
    budget.check_code(code)
    for merges in (True, False):  # Merging only part of a copy can give a loop a second way in.
        instructions = _reverse_postorder(decode(code))
        nodes = _basic_blocks(_raise_early(_merge_twins(instructions) if merges else instructions))
        dominators = _dominators(nodes)
        if _find_loops(nodes, dominators):
            _place(nodes, dominators)
            _find_live_variables(nodes)
            return nodes[0]
    raise Unsupported("a loop with two ways in")


def _reverse_postorder(entry: Instruction) -> list[Instruction]:
    order, seen, path = [], {entry}, [(entry, reversed(entry.successors))]
    while path:
        for successor in path[-1][1]:
            if successor not in seen:
                seen.add(successor)
                path.append((successor, reversed(successor.successors)))
                break
        else:
            order.append(path.pop()[0])
    return order[::-1]


def _raise_early(instructions: list[Instruction]) -> list[Instruction]:
    """Moves each `raise` up to where it becomes certain, so that its message is not traced."""
    raises = [i for i in instructions if i.name == "raise"]
    if not raises:
        return instructions
    predecessors: dict[Instruction, list[Instruction]] = {i: [] for i in instructions}
    for i in instructions:
        for successor in i.successors:
            predecessors[successor].append(i)

    def leading_to(ends: list[Instruction]) -> set[Instruction]:
        found = set(ends)
        while ends:
            ends += (more := [i for i in predecessors[ends.pop()] if i not in found])
            found.update(more)
        return found

    for i in leading_to(raises) - leading_to([i for i in instructions if _must_be_traced(i)]):
        i.name, i.argument, i.successors = "raise", 0, []
    return _reverse_postorder(instructions[0])


def _must_be_traced(i: Instruction) -> bool:
    """A call that is a statement is there for its effect. A `try` changes what an exception means."""
    is_statement = i.name in ("call", "call_unpacked") and i.successors[0].name == "pop"
    return is_statement or i.name in _EFFECTS or any(it.is_guarded != i.is_guarded for it in i.successors)


def _merge_twins(instructions: list[Instruction]) -> list[Instruction]:
    """Undoes CPython's copying of `while` tests and short returns, which would look like more loops."""
    firsts: dict[tuple[object, ...], Instruction] = {}
    twins: dict[Instruction, Instruction] = {}

    def redirect(instruction: Instruction) -> None:
        instruction.successors = [twins.get(successor, successor) for successor in instruction.successors]

    for i in reversed(instructions):
        if twins:
            redirect(i)
        argument = id(i.argument) if i.name == "constant" else i.argument
        place = i.line if i.name == "branch" else i.columns  # The copies' jumps do not keep their columns.
        if (first := firsts.setdefault((i.name, argument, place, *i.successors), i)) is not i:
            twins[i] = first
    if not twins:
        return instructions
    for i in instructions:
        redirect(i)
    return _merge_twins(_reverse_postorder(twins.get(instructions[0], instructions[0])))


def _basic_blocks(instructions: list[Instruction]) -> list[BasicBlock]:
    leaders, reached = {instructions[0]}, set()
    for instruction in instructions:
        for successor in instruction.successors:
            if successor in reached or len(instruction.successors) > 1 or successor.name == "for":
                leaders.add(successor)
            reached.add(successor)
    nodes = {leader: BasicBlock([leader]) for leader in instructions if leader in leaders}
    for order, node in enumerate(nodes.values()):
        node.order = order
        while len(following := node.instructions[-1].successors) == 1 and following[0] not in leaders:
            node.instructions.append(following[0])
        node.successors = [nodes[leader] for leader in following]
        for target in node.successors:
            target.predecessors.append(node)
    return list(nodes.values())


def _dominators(nodes: list[BasicBlock]) -> dict[BasicBlock, BasicBlock]:
    """Immediate dominators. Back edges cannot change them in a graph that `_find_loops` accepts."""
    dominators = {nodes[0]: nodes[0]}
    for node in nodes[1:]:
        first, *others = (source for source in node.predecessors if source.order < node.order)
        for other in others:
            while first is not other:
                first, other = (
                    (dominators[first], other) if first.order > other.order else (first, dominators[other])
                )
        dominators[node] = first
    return dominators


def _find_loops(nodes: list[BasicBlock], dominators: dict[BasicBlock, BasicBlock]) -> bool:
    """Fills in `BasicBlock.loop`, and says whether every loop is entered through its head."""
    for head in nodes:
        pending = [source for source in head.predecessors if source.order >= head.order]
        for latch in pending:
            while latch.order > head.order:
                latch = dominators[latch]
            if latch is not head:
                return False
        if pending or head.instructions[0].name == "for":
            head.loop.add(head)
        while pending:
            if (member := pending.pop()) not in head.loop:
                head.loop.add(member)
                pending += member.predecessors
    return True


def _place(nodes: list[BasicBlock], dominators: dict[BasicBlock, BasicBlock]) -> None:
    heads = [node for node in nodes if node.loop]
    raising: set[BasicBlock] = set()  # Their lanes exit, so they need not wait for a loop's end.
    for node in reversed(nodes):
        if node.instructions[-1].name == "raise" or (node.successors and raising.issuperset(node.successors)):
            raising.add(node)
    for node in nodes[1:]:
        dominator = dominators[node]
        ways_in = sum(source.order < node.order for source in node.predecessors)
        left = [head for head in heads if dominator in head.loop and node not in head.loop]
        if left and (ways_in > 1 or node not in raising):
            left[0].loop_followers.append(node)
        elif ways_in > 1:
            dominator.followers.append(node)
        else:
            continue
        node.is_follower = True
    for node in reversed(nodes[1:]):
        dominators[node].weight += node.weight


def _find_live_variables(nodes: list[BasicBlock]) -> None:
    stored: dict[BasicBlock, set[str]] = {node: set() for node in nodes}
    for node in nodes:
        for instruction in node.instructions:
            if instruction.name == "store":
                stored[node].add(instruction.argument)
            elif instruction.name in _READS and instruction.argument not in stored[node]:
                node.live.add(instruction.argument)
    pending = list(nodes)
    while pending:
        node = pending.pop()
        for source in node.predecessors:
            if more := node.live - stored[source] - source.live:
                source.live |= more
                pending.append(source)
    for head in nodes:
        head.updated = sorted({name for member in head.loop for name in stored[member] & head.live})
