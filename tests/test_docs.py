import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from wsgiref.simple_server import make_server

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


def test_the_web_service_answers_as_the_full_model_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exporter, service = ({}, {})
    for block, namespace in zip(EXAMPLES["serving.md"], (exporter, service), strict=True):
        exec(block, namespace)

    def get(query):
        with ThreadPoolExecutor(1) as pool, make_server("127.0.0.1", 0, service["app"]) as server:
            pool.submit(server.handle_request)
            with closing(HTTPConnection(*server.server_address, timeout=30)) as connection:
                connection.request("GET", f"/?{query}")
                response = connection.getresponse()
                return response.status, json.load(response)

    for query, items in [("item=10&item=11&n=5", [10, 11]), ("n=5", []), ("item=x&n=5", [])]:
        expected = exporter["model"].for_visitors({"ann": items}).recommend("ann", 5)
        assert get(query) == (200, {"items": expected["item"].tolist()})
    assert get("n=0")[0] == get("n=many")[0] == 400


def test_the_reference_lists_every_export():
    listed = set(re.findall(r"^::: stagerec\.(\w+)", (ROOT / "docs/api.md").read_text(), re.M))
    assert set(sr.__all__) <= listed
