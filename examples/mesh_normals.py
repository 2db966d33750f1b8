"""Find a triangle mesh's unit normals, and which faces look away from the camera, in one pass.

`shade` is plain whole-array NumPy. As it stands it makes a dozen temporaries; under `aw.fuse` it is one
kernel that reads each triangle once and writes both results. Run it with `python examples/mesh_normals.py`.
"""

import argparse
import time

import numpy as np

import axiswise as aw


def shade(triangles, eye):
    """`triangles` has the shape (faces, 3 corners, 3 coordinates), anticlockwise as seen from outside."""
    a, b, c = triangles[:, 0], triangles[:, 1], triangles[:, 2]
    n = np.cross(b - a, c - a)
    normals = n / np.sqrt((n * n).sum(axis=-1, keepdims=True))
    back_facing = (n * (eye - a)).sum(axis=-1) < 0
    return normals, back_facing


def rippled_torus(around, across):
    """A closed mesh of `2 * around * across` triangles."""
    u = np.linspace(0, 2 * np.pi, around, endpoint=False)[:, None]
    v = np.linspace(0, 2 * np.pi, across, endpoint=False)
    tube = 1 + 0.1 * np.sin(7 * u + 3 * v)
    radius = 3 + tube * np.cos(v)
    here = np.stack([radius * np.cos(u), radius * np.sin(u), tube * np.sin(v)], axis=-1).astype(np.float32)
    ahead, above, opposite = np.roll(here, -1, 0), np.roll(here, -1, 1), np.roll(here, -1, (0, 1))
    return np.stack([here, ahead, opposite, here, opposite, above], axis=2).reshape(-1, 3, 3)


def best_time(func, *args):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        func(*args)
        times.append(time.perf_counter() - start)
    return min(times)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detail", type=int, default=1000, help="segments across the tube (default: 1000)")
    detail = parser.parse_args(argv).detail
    if detail < 3:
        parser.error("--detail must be at least 3")
    triangles, eye = rippled_torus(2 * detail, detail), np.array([0, -9, 6], np.float32)

    fused = aw.fuse(shade)
    with aw.options(strict=True), aw.explain() as kernels:
        normals, back_facing = fused(triangles, eye)

    # A sum may add in another order, which can move a last bit, and so turn a face that is seen edge on.
    expected_normals, expected_back_facing = shade(triangles, eye)
    np.testing.assert_allclose(normals, expected_normals, rtol=1e-6)
    edge_on = abs((expected_normals * (eye - triangles[:, 0])).sum(axis=-1)) < 1e-5
    np.testing.assert_array_equal(back_facing[~edge_on], expected_back_facing[~edge_on])

    print(f"{len(triangles):,} triangles, {back_facing.mean():.1%} of them facing away. NumPy agrees.")
    print(f"Kernels run: {len(kernels)}\n{kernels}")
    for name, func in (("NumPy", shade), ("axiswise", fused)):
        print(f"{name:>8}: {best_time(func, triangles, eye) * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
