"""A plugin that keeps those of pandas' tests that take its mock engine, and puts ours in its place."""

from pandas.tests.apply.conftest import MockEngineDecorator

import axiswise as aw


def pytest_collection_modifyitems(items):
    MockEngineDecorator.__pandas_udf__ = aw.__pandas_udf__
    items[:] = [
        it
        for it in items
        if hasattr(it, "callspec") and it.callspec.params.get("engine") is MockEngineDecorator
    ]
