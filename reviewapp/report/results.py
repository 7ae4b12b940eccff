"""The results that users hold: figures that can also say what they mean, as text, JSON or a page."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from os import PathLike
from typing import Any

from reviewapp.evaluation.comparison import PairedEvaluation
from reviewapp.evaluation.requirements import Requirement
from reviewapp.evaluation.result import Evaluation
from reviewapp.report import methods, standalone, text, verdicts, wording
from reviewapp.tables.writing import replacing


class Reportable(ABC):
    @abstractmethod
    def report(
        self, *, values: bool = False, requirements: Sequence[str | Requirement] = (), by: Sequence[str] = ()
    ) -> str:
        """A self-contained HTML page. It has record values only with `values`, or as the groups of `by`."""

    def save_report(
        self,
        path: str | PathLike[str],
        *,
        values: bool = False,
        requirements: Sequence[str | Requirement] = (),
        by: Sequence[str] = (),
    ) -> None:
        page = self.report(values=values, requirements=requirements, by=by)
        with replacing(path) as file:
            file.write(page.encode())


class Score(Evaluation, Reportable):
    """How good one matcher's output is."""

    @property
    def headline(self) -> str:
        return wording.headline(self)

    @property
    def methods(self) -> str:
        """A paragraph for a publication."""
        return methods.paragraph(self)

    @property
    def cautions(self) -> list[str]:
        """The notes that a reader must see."""
        return wording.cautions(self, flags=True)

    @property
    def notes(self) -> list[str]:
        return wording.notes(self, flags=True)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"notes": self.notes}

    def report(
        self, *, values: bool = False, requirements: Sequence[str | Requirement] = (), by: Sequence[str] = ()
    ) -> str:
        return standalone.page([self], None, values=values, requirements=requirements, by=by)

    def __repr__(self) -> str:
        return text.describe(self)

    def _repr_html_(self) -> str:
        return standalone.notebook_table([self], [])


class Comparison(PairedEvaluation[Score], Reportable):
    """Which of several matchers is better, on the same truth."""

    @property
    def headline(self) -> str:
        return verdicts.headline(self)

    @property
    def notes(self) -> list[str]:
        return wording.comparison_notes(self, flags=True)

    def to_dict(self) -> dict[str, Any]:
        differences = [each.to_dict() | {"summary": verdicts.summary(each)} for each in self.contrasts]
        return {"summary": self.headline, **super().to_dict(), "differences": differences}

    def report(
        self, *, values: bool = False, requirements: Sequence[str | Requirement] = (), by: Sequence[str] = ()
    ) -> str:
        return standalone.page(self.scores, self, values=values, requirements=requirements, by=by)

    def __repr__(self) -> str:
        return text.describe_comparison(self)

    def _repr_html_(self) -> str:
        return standalone.notebook_table(self.scores, list(map(verdicts.summary, self.contrasts)))
