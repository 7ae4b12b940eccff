"""Clerical review and ground truth for record linkage."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reviewapp.errors import InputError, NotAllowedError, NotFoundError, ReviewAppError, StorageError

if TYPE_CHECKING:
    from reviewapp.project import Project
    from reviewapp.report.results import Score
    from reviewapp.scoring import compare, score
    from reviewapp.workspace import Workspace

__all__ = [
    "InputError",
    "NotAllowedError",
    "NotFoundError",
    "Project",
    "ReviewAppError",
    "Score",
    "StorageError",
    "Workspace",
    "compare",
    "score",
]

# Loaded on first use, so that the command line starts without the heavy libraries.
_HOMES = {
    "Project": "project",
    "Workspace": "workspace",
    "Score": "report.results",
    "compare": "scoring",
    "score": "scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
