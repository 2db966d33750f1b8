import pytest
from expressions.random_expressions import check_seed, program

SEEDS = range(80)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_expression(seed):
    check_seed(seed)


def test_the_seeds_cover_the_operations():
    text = "".join(program(seed).source for seed in SEEDS)
    for operation in ("flip", "reshape", "broadcast_to", "where", "astype", "cross", ".sum", ".arg", "*= "):
        assert text.count(operation) >= 3, operation
