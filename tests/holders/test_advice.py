"""A function that takes its fiber for a Series or a tensor is told what it is."""

import numpy as np
import pytest

import axiswise as aw

pytestmark = [pytest.mark.cpu_only, pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")]


def notes_of(function, operand, error):
    with pytest.raises(error) as caught:
        aw.apply_along_axis(function, 1, operand)
    return "\n".join(caught.value.__notes__)


def test_a_column_by_name_points_to_the_engine():
    df = pytest.importorskip("pandas").DataFrame({"price": [1.0], "tax": [2.0]})
    assert "engine=aw" in notes_of(lambda row: row["price"], df, IndexError)
    assert "engine=aw" in notes_of(lambda row: row.price, df, AttributeError)
    assert "engine=aw" not in notes_of(lambda row: row[5], df, IndexError)
    assert "engine=aw" not in notes_of(lambda row: row["price"], np.ones((1, 2)), IndexError)


def test_torch_operations_are_told_that_fibers_are_ndarrays():
    torch = pytest.importorskip("torch")
    tensor = torch.ones(2, 3)
    assert "is an ndarray" in notes_of(lambda x: torch.sum(x), tensor, TypeError)
    assert "is an ndarray" in notes_of(lambda x: x.clamp(0, 1), tensor, AttributeError)
    assert "is an ndarray" not in notes_of(lambda x: x.misspelt, tensor, AttributeError)
