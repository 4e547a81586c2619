import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from gatewatch_services.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_links_lead_somewhere(page):
    for file, _, anchor in (
        link.partition("#") for link in re.findall(r"]\((?!http)(\S+?)\)", page.read_text())
    ):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@each_page
def test_commands_and_their_options_exist(page):
    commands = get_command(app).commands
    text = page.read_text().replace("\\\n", " ")
    for name, rest in re.findall(r"(?:^|`|bin/)gatewatch ([a-z-]{2,})([^`|#\n]*)", text, re.MULTILINE):
        if not name.startswith("--"):
            known = {flag for option in commands[name].params for flag in option.opts + option.secondary_opts}
            used = {word.partition("=")[0] for word in shlex.split(rest) if word.startswith("--")}
            assert used <= known | {"--help"}, name
