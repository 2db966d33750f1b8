"""Small arrays of several dimensions: coordinates, triangles, several axes at once, and `einsum`."""

from cases import Case, table

GRID = "a = x[: len(x) // 3 * 3].reshape(-1, 3);"
CUBE = "a = x.reshape(2, 3, -1);"
QUICK = {"one_fiber": False}
WHOLE = {"lengths": (24,), "ragged": False, **QUICK}


@table(
    Case("*np.meshgrid(x[:4], y[:3] > 0), np.meshgrid(x[:2], [1, 2], y[:3], indexing='ij')[2]", **QUICK),
    Case("np.indices((2, len(x))), *np.diag_indices(len(x)), np.tri(len(x), 3, -1)", **QUICK),
    Case("*np.unravel_index(x, (2, 4)), np.unravel_index(y[0], (3, 3))[1]", "i1", raises=Exception, **QUICK),
    Case("np.ravel_multi_index((x % 3, y % 5), (3, 4))", "i1", raises=ValueError, **QUICK),
    Case(f"{GRID} np.triu(a, 1), np.tril(a), np.rot90(a, len(x)), a.flatten('F')", "f4 ?", **QUICK),
    Case(f"{GRID} np.fill_diagonal(a, 7); x, np.array(y, ndmin=2, order='C'), x.conj()", "i2", **QUICK),
    Case(f"{CUBE} a.transpose(1, 2, 0), np.transpose(a, [0, -1, 1]), a.transpose()", **WHOLE),
    Case("np.resize(x, (2, 7)), np.resize(y, 3), np.broadcast_to(x, (2, len(x)))", "i2", **QUICK),
    Case("np.broadcast_to(x, 3)", raises=ValueError, **QUICK),
    Case("a = np.zeros((3, 2)); np.add.at(a, (x % 3, y % 2), x); a", "i1", **QUICK),
    Case("a = x.reshape(4, -1, order='F'); a[1, 0] = 5; a, a.ravel('F'), np.size(a, 1), x", "i2", **WHOLE),
    Case("np.kron(x[:3], y[:4]), np.kron(x[:6].reshape(2, 3), y[:4].reshape(2, 2))", "i2", **WHOLE),
    Case(f"{GRID} np.apply_along_axis(np.ptp, 1, a), np.apply_along_axis(np.roll, 0, a, 1)", "i2", **WHOLE),
    Case(f"{GRID} sum([int(a[i]) * i[1] for i in np.ndindex(a.shape)])", "i2", **QUICK),
    Case("np.put(x, y % 4, [1, 2]); x.put(-1, 7); x", "i2", lengths=(3, 9), raises=IndexError, **QUICK),
)
def test_construction(case):
    case.check()


@table(
    Case(
        f"{CUBE} a.sum((0, 2)), a.max((-1, 1), keepdims=True), a.mean((2, 0, 1)), a.any((1,))", "i2", **WHOLE
    ),
    Case(f"{CUBE} a.std((0, 2)), np.nanmean(a, (1, 2)), np.percentile(a, 30, (0, 1))", rtol=1e-12, **WHOLE),
    Case(f"{CUBE} a.sum((0, -3))", raises=ValueError, **WHOLE),
)
def test_several_axes(case):
    case.check()


@table(
    Case("np.einsum('i,i', x, y), np.einsum('i,j->ji', x[:4], y[:3]), np.einsum('i->', x)", "i1 ?", **QUICK),
    Case("np.einsum('i,i->i', x, -0.0 * y), np.einsum(',i->i', y.sum(), x)", "f4", **QUICK),
    Case(
        f"{CUBE} np.einsum('ijk,lk->li', a, a[0]), np.einsum('ii', a[0, :, :3])",
        special=False,
        rtol=1e-10,
        **WHOLE,
    ),
    Case("np.linalg.matrix_power(x[:4].reshape(2, 2), abs(int(y[0])))", "i8", special=False, **WHOLE),
)
def test_contractions(case):
    case.check()
