"""On a GPU, a dtype that kernels cannot hold can be moved about. Anything more is refused by name."""

import numpy as np
import pytest
from oracle import assert_same, sample
from stand_in import InterfaceArray, download

import axiswise as aw
from axiswise.interop.tensors.device_array import on_device
from axiswise.interop.tensors.torch_tensors import Torch

DTYPES = ["c16", "M8[s]", "m8[ms]", "S3", "g"]
MOVES = ["np.flip(a)", "np.flip(a, 1)[1:, ::2]", "a.T", "a[2, 1, ...]", "a.reshape(2, 6)", "a[:0]"]


def made(dtype):
    return (np.arange(12).reshape(4, 3) * (1 + 2j if dtype[0] == "c" else 1)).astype(dtype)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_arrays_are_computed_on(gpu, dtype):
    def f(z):
        return np.flip(z, 0) * 1j + z.imag, (z - 1).real.sum(0)

    assert_same(tuple(map(gpu.get, aw.fuse(f)(gpu.put(made(dtype))))), f(made(dtype)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_views_are_copied(driver, dtype):
    a = made(dtype)
    for text in MOVES:
        expected, expression = (
            eval(text, {"np": np, "a": it}) for it in (a, aw.lazy(InterfaceArray(driver, a)))
        )
        out = expression.eval(out=InterfaceArray(driver, np.zeros_like(expected)))
        assert_same((download(driver, expression.eval()), download(driver, out)), (expected, expected))
    x = InterfaceArray(driver, a)
    aw.flip(x).eval(out=x)
    assert_same(download(driver, x), np.flip(a))


REFUSED = [
    "aw.lazy(x) + x",
    "aw.lazy(x).sum()",
    "aw.lazy(x).astype(float)",
    "aw.lazy(x).T.reshape(-1).eval()",
    "aw.lazy(x).copy()",
    "aw.lazy(x).real",
    "aw.lazy(real).astype(x.dtype)",
    "np.zeros_like(aw.lazy(x))",
    "aw.flip(x).fill(0)",
    "aw.less(x, x)",
    "aw.less(real, 0, out=x)",
    "aw.less(real, 0, dtype=x.dtype)",
    "aw.cross(x, x, 1)",
    "aw.fuse(np.flip)(x)",
    "aw.vectorize(abs)(x)",
    "aw.vectorize(abs, otypes=[x.dtype])(real)",
    "aw.apply_along_axis(np.flip, 0, x)",
    "aw.apply_along_axis(lambda v, w: v + w[0, 0], 0, real, x)",
    "aw.dim_apply(np.flip, real, axis=0, out=x)",
]


@pytest.mark.skipif(np.dtype("g").itemsize == 8, reason="a long double is a double here")
@pytest.mark.parametrize("text", REFUSED)
def test_the_rest_is_refused(driver, text):
    x, real = (InterfaceArray(driver, made(it)) for it in ("g", "f4"))
    with pytest.raises(aw.UnsupportedError, match=r"cuda:0|GPU"):
        eval(text, {"np": np, "aw": aw, "x": x, "real": real})


def test_either_byte_order(driver):
    a = sample((4, 3), np.dtype(np.float32).newbyteorder())
    x, out = InterfaceArray(driver, a), InterfaceArray(driver, np.zeros_like(a).T.copy().T)
    (aw.lazy(x) * 2).eval(out=out)
    assert_same(download(driver, out), (a * 2).astype(a.dtype))


def test_torch_gets_a_view_in_the_dtype_that_it_has_now():
    tensor = pytest.importorskip("torch").arange(12.0).reshape(3, 4)[1:].T
    array = on_device(tensor.numpy(), Torch(0), tensor)  # Views need no GPU.
    view = aw.fuse(lambda a: a.view(np.int32)[1:])(array)
    assert_same(view.numpy(), tensor.numpy().view(np.int32)[1:])
    assert view.data_ptr() == tensor[1:].data_ptr()
    assert not Torch(0).can_wrap(array.transpose().view(np.uint8))
