"""Each page's Python examples run in order. A text block right after one is what it prints."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for code, output in EXAMPLE.findall(page.read_text("utf-8")):
        try:
            exec(compile(code, str(page), "exec"), namespace)
        except ModuleNotFoundError as error:
            if error.name.startswith("dacl"):
                raise
            pytest.skip(f"the examples need {error.name}")
        except FileNotFoundError as error:
            if not type(error).__module__.startswith("huggingface_hub"):
                raise
            pytest.skip("the examples need to download a model")
        printed = capsys.readouterr().out
        if output:
            assert printed.split() == output.split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(
        r"\]\((?!https?:|#)([^)#\s]+)",
        re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S),
    )
    assert [link for link in links if not (page.parent / link).exists()] == []
