"""Errors whose message is written for the user: it names the cause and the remedy."""

import logging
import shlex
import traceback
from collections.abc import Callable
from typing import Any

_FLAGS = {"id_column": "id", "headers": "header", "matcher": "as"}


def flag_of(keyword: str) -> str:
    """What the command line calls a Python keyword."""
    return f"--{_FLAGS.get(keyword, keyword).replace('_', '-')}"


class Remedy:
    """Options that would settle an error, by their Python names. A `file` limits them to that file."""

    def __init__(self, purpose: str, file: str | None = None, /, **options: str | bool) -> None:
        self.purpose = purpose  # Opens the sentence: "If it holds the labels".
        self.file = file
        self.options = options

    @property
    def keywords(self) -> dict[str, Any]:
        """To pass to the Python call that failed."""
        return {name: {self.file: value} if self.file else value for name, value in self.options.items()}

    def as_flags(self) -> str:
        words = ["add"]
        for name, value in self.options.items():
            words.append(flag_of(name))
            if isinstance(value, str):
                words.append(shlex.quote(f"{self.file}={value}" if self.file else value))
        return " ".join(words)


class ReviewAppError(Exception):
    """Anything that the command line and the pages show as one message, with no traceback."""


class InputError(ReviewAppError, ValueError):
    """A file, option or value that cannot be used as given. With `remedies`, it is a question."""

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        self.cause = cause
        self.remedies = remedies
        super().__init__(self.worded(Remedy.as_flags))

    def worded(self, spell: Callable[[Remedy], str | None]) -> str:
        """The message for one interface. `spell` says how to apply a remedy there, or None if it cannot."""
        steps = [f"{remedy.purpose}, {how}" for remedy in self.remedies if (how := spell(remedy))]
        # A line each, and no full stop that could be copied with the option.
        return "\n".join([self.cause, *steps])


class NotFoundError(ReviewAppError, LookupError):
    """A workspace, project, matcher, record or task that does not exist."""


class NotAllowedError(ReviewAppError):
    """Something that this account may not do."""


class StorageError(ReviewAppError):
    """The database could not be read or written, so nothing was saved."""


def log_fault(error: BaseException) -> None:
    """Logs where an unexpected error arose, but not its message, which may quote a record."""
    where = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("reviewapp").error("Unexpected %s at:\n%s", type(error).__name__, where)
