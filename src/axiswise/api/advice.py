"""Notes for the errors of a function that takes its fiber for a Series or a tensor."""

from axiswise.interop.containers import class_of, holder_of
from axiswise.runtime.call import Call

_BY_POSITION = (
    "axiswise: a fiber is an ndarray, which goes by position. "
    "For columns by name, use `df.apply(f, axis=1, engine=aw)`."
)
_NOT_A_TENSOR = (
    "axiswise: a fiber is an ndarray, whatever holds the data. "
    "Write the function with NumPy's operations, and the result is still a tensor."
)


def advise(error: Exception, call: Call) -> None:
    name = error.name if isinstance(error, AttributeError) and "ndarray" in str(error) else None
    for operand in (call.arguments[position] for position in call.operands):
        if class_of(operand) == "DataFrame":
            is_label = isinstance(error, IndexError) and "valid indices" in str(error)
            note = _BY_POSITION if is_label or (name and name in operand.columns) else None
        elif holder_of(type(operand)) == "torch":
            wants_tensor = isinstance(error, TypeError) and "Tensor" in str(error)
            note = _NOT_A_TENSOR if wants_tensor or (name and hasattr(operand, name)) else None
        else:
            continue
        if note and note not in getattr(error, "__notes__", ()):
            error.add_note(note)
