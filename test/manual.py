"""The pages of the manual, and the blocks of code in them."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def page_text(page):
    return (DOCS / page).read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page_text(page), re.M | re.S)
