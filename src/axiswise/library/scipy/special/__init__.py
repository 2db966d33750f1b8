"""The commonest of `scipy.special`, so that they run in lanes and on a GPU. Other ufuncs use their own loop.

Like SciPy's, most compute float32 in float64. Where a case is rare, or differs between SciPy's releases, they
call `own_loop`.
"""
