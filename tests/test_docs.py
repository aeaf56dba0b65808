"""The manual's examples, run in order. Those marked `console` or `py` need a network or time, and
are left to the walks, to the tests of the Hub and of exports, and to the demo's."""

import re

import pytest

from c2f_hf.checkpoint.registry import LANGUAGES, SCHEMA_KINDS, language_class
from tests.support import ROOT, shown_commands

PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted((ROOT / "docs").glob("*.md")))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python)", (ROOT / page).read_text("utf-8"))],
)
def test_the_examples_run(page, c2f, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("c2f_hf.checkpoint.registry.LANGUAGES", dict(LANGUAGES))
    monkeypatch.setattr("c2f_hf.checkpoint.registry.SCHEMA_KINDS", dict(SCHEMA_KINDS))
    examples = re.findall(
        r"```(csv|sh|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL
    )
    assert examples
    for kind, block in examples:
        if kind == "csv":
            (tmp_path / "pairs.csv").write_text(block, "utf-8")
        elif kind == "python":
            assert re.search(r"^assert ", block, re.MULTILINE), "an example must show its result"
            exec(block, {"__name__": "example"})
        else:
            commands = list(shown_commands(block))
            assert commands
            for arguments, shown in commands:
                status, printed, error = c2f(*arguments)
                assert status == 0 and shown.fullmatch(printed), printed + error


def test_the_table_of_languages_shows_real_sketches():
    rows = re.findall(
        r"^\| `(\w+)` \| `(.+?)` \| `(.+?)` \|",
        (ROOT / "docs/languages.md").read_text("utf-8"),
        re.M,
    )
    assert {name for name, _, _ in rows} == LANGUAGES.keys()
    for name, target, sketch in rows:
        assert " ".join(language_class(name)().split(target).sketch) == sketch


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
