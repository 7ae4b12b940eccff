import re
from pathlib import Path

import pytest

from reviewapp.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


def commands():
    for name, command in main.commands.items():
        for inner, leaf in getattr(command, "commands", {"": command}).items():
            yield f"{name} {inner}".strip(), leaf


def test_every_command_is_in_the_reference():
    assert [name for name, _ in commands() if not re.search(rf"\| `{name}[ `]", REFERENCE)] == []


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", REFERENCE, re.DOTALL)[1], names)
    assert len(names["truth"]) >= 2
    names["workspace"].close()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_options_exist(page):
    text = page.read_text(encoding="utf-8")
    targets = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    parameters = [each for command in [main, *dict(commands()).values()] for each in command.params]
    known = {"--help", *(option for each in parameters for option in each.opts + each.secondary_opts)}
    about_us = "\n".join(line for line in text.splitlines() if "benchmarks." not in line)
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", about_us)) <= known
