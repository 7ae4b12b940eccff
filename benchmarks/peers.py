"""Running and measuring whole processes. Each peer gets an environment of its own, for its own pins."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ENVIRONMENTS = Path(__file__).parents[1] / ".peers"
PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)  # The peers' own pins can need an older one.


def peer_python(name: str, *requirements: str) -> Path:
    """The interpreter of an environment that holds `requirements`, made on first use."""
    folder = ENVIRONMENTS / name
    python, stamp = folder / "bin" / "python", folder / "requirements.txt"
    wanted = "\n".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        subprocess.run([PEER_PYTHON, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        stamp.write_text(wanted)
    return python


# A small process stands between, because a child's peak memory starts from that of whoever forked it.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:]).returncode
print(f"\\n{time.perf_counter() - start} {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024}")
sys.exit(status)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: str


def measure(command: Sequence[str | Path], cwd: Path | None = None) -> Run:
    done = subprocess.run([sys.executable, "-c", _WATCHER, *command], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    return Run(*map(float, figures.split()), output)
