"""The manual's examples, run in order. Blocks marked `console` or `py` need a network or time."""

import re
import shlex

import pytest

from c2f_hf.languages.registry import LANGUAGES
from tests.support import ROOT

PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted((ROOT / "docs").glob("*.md")))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python)", (ROOT / page).read_text("utf-8"))],
)
def test_the_examples_run(page, c2f, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("c2f_hf.languages.registry.LANGUAGES", dict(LANGUAGES))
    blocks = re.findall(
        r"```(csv|sh|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL
    )
    assert blocks
    for kind, block in blocks:
        if kind == "csv":
            (tmp_path / "pairs.csv").write_text(block, "utf-8")
        elif kind == "python":
            exec(block, {"__name__": "example"})
        else:
            for line in block.splitlines():
                status, _, error = c2f(*shlex.split(line)[1:])
                assert status == 0, error


def test_the_table_of_languages_shows_real_sketches():
    rows = re.findall(
        r"^\| `(\w+)` \| `(.+?)` \| `(.+?)` \|",
        (ROOT / "docs/languages.md").read_text("utf-8"),
        re.M,
    )
    assert {name for name, _, _ in rows} == LANGUAGES.keys()
    for name, target, sketch in rows:
        assert " ".join(LANGUAGES[name]().split(target).sketch) == sketch


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]+`", "code", (ROOT / page).read_text("utf-8"))
    for link in re.findall(r"\]\(([\w./#-]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, link
