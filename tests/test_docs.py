import re
from pathlib import Path

import pytest

import stagerec as sr

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for block in EXAMPLES[page]:
        exec(compile(block, page, "exec"), namespace)


def test_the_reference_lists_every_export():
    listed = set(re.findall(r"^::: stagerec\.(\w+)", (ROOT / "docs/api.md").read_text(), re.M))
    assert set(sr.__all__) <= listed
