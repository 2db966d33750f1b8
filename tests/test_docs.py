"""The documentation against the code."""

import re
from pathlib import Path

import pytest

from tools.list_vocabulary import OWNERS, listed, vocabulary

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.filterwarnings("error::axiswise.FallbackWarning")
@pytest.mark.parametrize(
    "page",
    [pytest.param(it, id=it.name, marks=pytest.mark.essential if it.parent == ROOT else ()) for it in PAGES],
)
def test_the_examples_run(page):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    assert "assert" in code, "an example should check its own answer"
    for library in re.findall(r"^(?:import|from) (\w+)", code, re.MULTILINE):
        pytest.importorskip(library, "3.0" if library == "pandas" and "engine=aw" in code else None)
    exec(compile(code, page.name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("heading", OWNERS)
def test_the_table_lists_what_compiles(heading):
    present = [name for name in listed(heading) if hasattr(OWNERS[heading], name)]
    assert present == vocabulary()[heading], "run tools/list_vocabulary.py"
