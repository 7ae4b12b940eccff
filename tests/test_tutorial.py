"""The tutorial's code and commands run, and print what it shows."""

import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from reviewapp.cli import main
from tests.files.test_peers import peer

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"


def without_figures(text):
    """They vary a little with the libraries' versions."""
    return re.sub(r"\d+([.,]\d+)*", "0", text.strip())


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path, monkeypatch):
    peer("splink")
    monkeypatch.chdir(tmp_path)
    names, statuses = {}, []
    for kind, block in re.findall(r"```(python|console)\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL):
        if kind == "python":
            exec(block, names)
        for command, shown in re.findall(r"^\$ reviewapp (.*)\n([^$]*)", block, re.MULTILINE):
            result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
            pattern = ".*".join(re.escape(without_figures(part)) for part in shown.split("…"))
            assert re.fullmatch(pattern, without_figures(result.output), re.DOTALL), result.output
            statuses.append(result.exit_code)
    assert statuses == [0] * 8 + [1, 0]  # Only the gate on the changed model fails.
    assert len(Path("entities.csv").read_text("utf-8").splitlines()) == 3001
