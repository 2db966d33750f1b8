"""Removes the operations, arrays and parameters that nothing reads, and the blocks that then do nothing.

A store into scratch is needed only if that array is read. A block is needed if something in it is, or if
control may not come to its end: it has an exit, a jump beyond it, or a loop that is not known to be brief.
"""

from collections import defaultdict
from dataclasses import replace

from axiswise.ir.nodes import Block, Exit, Fill, Jump, Kernel, Loop, Op, Region, Value, When, used_by, walk
from axiswise.ir.primitives import EFFECTS

Part = Value | Block | None  # None stands for the kernel's effects.


def remove_dead_code(kernel: Kernel) -> Kernel:
    needs: dict[Part, list[Part]] = defaultdict(list)
    _collect(kernel.body, None, needs, set())
    live: set[Part] = set()
    pending = list(needs[None])
    while pending:
        part = pending.pop()
        if part not in live:
            live.add(part)
            pending += needs.get(part, ())
    return replace(kernel, body=_prune(kernel.body, live, {}))


def has_effects(region: Region) -> bool:
    return any(isinstance(s, Exit) or (isinstance(s, Op) and s.name in EFFECTS) for s in walk(region))


def _collect(region: Region, owner: Part, needs: dict[Part, list[Part]], scratch: set[Value]) -> set[Part]:
    """Gives the blocks that `region` jumps out to, and None if it may exit or never end."""
    ends: set[Part] = set()
    for statement in region:
        match statement:
            case Op():
                needs[statement.result] += statement.args
                if statement.name == "alloc":
                    scratch.add(statement.result)
                elif statement.name in EFFECTS:
                    is_local = statement.name == "store" and statement.args[0] in scratch
                    needs[statement.args[0] if is_local else None].append(statement.result)
                    needs[statement.result].append(owner)
            case Jump():
                ends.add(statement.target)
                for param, arg in zip(statement.target.params, statement.args, strict=True):
                    needs[param].append(arg)
            case Block():
                needs[statement].append(owner)
                for param in statement.params:
                    needs[param].append(statement)
                if beyond := _collect(statement.body, statement, needs, scratch) - {statement}:
                    needs[owner].append(statement)
                    ends |= beyond
            case Loop():
                for param, *sources in zip(statement.params, statement.inits, statement.nexts, strict=True):
                    needs[param] += sources
                needs[owner] += [statement.trips] if statement.trips else []
                ends |= _collect(statement.body, owner, needs, scratch)
                if not (statement.trips and statement.brief):
                    ends.add(None)
            case Fill():
                scratch.add(statement.pointer)
                needs[statement.pointer] += [*used_by(statement), owner]
                if has_effects(statement.body):
                    needs[None].append(statement.pointer)
                _collect(statement.body, statement.pointer, needs, scratch)
            case When():
                needs[owner].append(statement.condition)
                ends |= _collect(statement.body, owner, needs, scratch)
            case Exit():
                needs[owner] += used_by(statement)
                ends.add(None)
    return ends


def _prune(region: Region, live: set[Part], blocks: dict[Block, Block]) -> Region:
    kept: Region = []
    for old in region:
        match old:
            case Op():
                kept += [old] if old.result in live else []
            case When():
                kept.append(When(old.condition, _prune(old.body, live, blocks)))
            case Block() if old in live:
                new = blocks[old] = Block([param for param in old.params if param in live])
                new.body = _prune(old.body, live, blocks)
                kept.append(new)
            case Jump():
                args = [arg for param, arg in zip(old.target.params, old.args, strict=True) if param in live]
                kept.append(Jump(blocks[old.target], args))
            case Loop():
                used = [i for i, param in enumerate(old.params) if param in live]
                loop = replace(old, params=[old.params[i] for i in used], body=_prune(old.body, live, blocks))
                loop.inits, loop.nexts = [old.inits[i] for i in used], [old.nexts[i] for i in used]
                kept.append(loop)
            case Fill():
                kept += [replace(old, body=_prune(old.body, live, blocks))] if old.pointer in live else []
            case Exit():
                kept.append(old)
    return kept
