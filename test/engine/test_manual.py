"""The manual's Python examples print what it says they do."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLE = re.compile(r"```python\n(.*?)```\n\n```text\n(.*?)```", re.DOTALL)
PAGES = ["../README.md", "python.md", "contacts.md", "avoidance.md", "batches.md"]


@pytest.mark.parametrize("page", PAGES)
def test_examples_print_what_the_page_shows(page, capsys):
    text, names = (DOCS / page).read_text("utf-8"), {}
    examples = EXAMPLE.findall(text)
    assert len(examples) == text.count("```python") > 0
    for code, printed in examples:
        exec(compile(code, page, "exec"), names)
        assert capsys.readouterr().out == printed
