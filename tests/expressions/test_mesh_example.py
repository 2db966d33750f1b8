import runpy
from pathlib import Path

import numpy as np

import axiswise as aw

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "mesh_normals.py"))


def test_it_agrees_with_numpy_in_one_kernel(capsys):
    EXAMPLE["main"](["--detail", "20"])
    printed = capsys.readouterr().out
    assert "1,600 triangles" in printed
    assert "Kernels run: 1\n" in printed


def test_the_highest_face_looks_up_and_the_lowest_is_hidden_from_above():
    triangles = EXAMPLE["rippled_torus"](40, 20)
    normals, back_facing = aw.fuse(EXAMPLE["shade"])(triangles, np.array([0, 0, 50], np.float32))
    height = triangles[..., 2].mean(axis=1)
    top, bottom = height.argmax(), height.argmin()
    assert normals[top, 2] > 0.9 and normals[bottom, 2] < -0.9
    assert back_facing[bottom] and not back_facing[top]
