"""One project, as programs, commands and pages use it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack, overload

import pyarrow as pa

from reviewapp import background
from reviewapp.accounts.team import Team
from reviewapp.domain import (
    Field,
    LinkType,
    Progress,
    RecordTask,
    Split,
    Task,
    TrainedOn,
    no_progress,
)
from reviewapp.errors import InputError
from reviewapp.evaluation.study import Study
from reviewapp.exporting import export
from reviewapp.exporting.pairs import pool_pairs
from reviewapp.formats.labels import Use
from reviewapp.formats.large import read_outputs
from reviewapp.formats.records import RecordsInput
from reviewapp.importing.labels import import_labels, read_truth
from reviewapp.importing.matchers import add_matcher, default_name, remove_matcher, stored_as
from reviewapp.importing.preview import Preview, preview_import
from reviewapp.keys.sample import RecordSample
from reviewapp.report.overview import Overview, overview
from reviewapp.report.results import Comparison, Score
from reviewapp.report.tasks import displayable
from reviewapp.review import imports, simulation
from reviewapp.review.adjudication import Adjudication
from reviewapp.review.band import Band, describe_band
from reviewapp.review.configuring import configure
from reviewapp.review.history import History
from reviewapp.review.quality import Quality
from reviewapp.review.queue import Planner, Queue
from reviewapp.review.record_reviews import RecordReviews
from reviewapp.review.records import RecordLookup
from reviewapp.review.snapshot import project_truth, training_of
from reviewapp.review.study import study
from reviewapp.review.visibility import all_fields
from reviewapp.scoring import evaluate, one_each
from reviewapp.store import erasing
from reviewapp.store.copying import copy_project
from reviewapp.store.matchers import Matcher, find_matcher, matcher_output, matchers
from reviewapp.store.pool import Positions
from reviewapp.store.records import SourceInfo, hidden_table, record_sample, register, source_infos, sources
from reviewapp.store.settings import Settings
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.updates import MatcherFigures, Update, present_pairs, updates
from reviewapp.tables.arrays import padded
from reviewapp.tables.options import ReadOptions, check_options
from reviewapp.tables.reading import TableInput

if TYPE_CHECKING:
    import pandas as pd

    from reviewapp.importing.erasing import Erasure, Keys


class Project:
    """Get one from `Workspace`. It is safe to share between threads."""

    def __init__(self, name: str, store: ProjectStore, planner: Planner) -> None:
        self.name = name
        self.notes: list[str] = []
        """What was recognised, dropped or added, if this object came from `create_project`."""
        self.queue = Queue(store, planner)
        self.records = RecordLookup(store)
        self.history = History(store)
        self.record_reviews = RecordReviews(store)
        self.adjudication = Adjudication(store)
        self.quality = Quality(store)
        self.team = Team(store)
        self._store = store

    def __repr__(self) -> str:
        return "\n".join([f"<Project {self.name!r}>", *self.notes])

    @property
    def link_type(self) -> LinkType:
        with self._store.read() as tx:
            return tx.link_type

    @property
    def simulated(self) -> bool:
        """Whether some of its answers came from a truth file instead of a reviewer."""
        with self._store.read() as tx:
            return bool(tx.project.simulated)

    @property
    def record_sample(self) -> RecordSample | None:
        """None if the project holds all the records of its linkage."""
        with self._store.read() as tx:
            return record_sample(tx)

    @property
    def sources(self) -> list[SourceInfo]:
        with self._store.read() as tx:
            return source_infos(tx)

    @property
    def matchers(self) -> list[Matcher]:
        with self._store.read() as tx:
            return list(matchers(tx))

    def matcher(self, name: str) -> Matcher:
        """For `score` and `compare`, where a name from outside must never be taken for a path."""
        with self._store.read() as tx:
            return find_matcher(tx, name)

    @property
    def settings(self) -> Settings:
        with self._store.read() as tx:
            return tx.settings

    @property
    def fields(self) -> list[Field]:
        """Each with its `visibility`, the hidden ones last."""
        with self._store.read() as tx:
            return all_fields(tx)

    def configure(self, *, if_version: str | None = None, **changes: Any) -> None:
        """Changes some of the `settings`, such as `order="uniform"` or `reviews_per_pair=2`.

        `main` chooses the main matcher by its name, and `threshold` sets that matcher's.
        `show`, `mask`, `keep_from_reviewers` and `hide` each take names of fields.
        With `if_version`, it refuses unless that is still the settings' `version`.
        """
        configure(self._store, changes, if_version)

    def band(self, ends: tuple[float, float] | None = None) -> Band | None:
        """How many pairs a band holds, and how many are labelled. By default, the one in the settings."""
        with self._store.read() as tx:
            return describe_band(tx, ends or tx.settings.band)

    @overload
    def next_task(self, reviewer: str) -> Task | None: ...
    @overload
    def next_task(self, reviewer: str, *, records: bool) -> Task | RecordTask | None: ...
    def next_task(self, reviewer: str, *, records: bool = False) -> Task | RecordTask | None:
        """The task that this reviewer holds, else the next in the queue. None when nothing is left.

        It is a pair, perhaps one that is asked again. With `records`, its `kind` can also be "record".
        """
        return displayable(self.queue.next_task(reviewer, records=records), self.records)

    def judge(self, task: Task, answer: str, comment: str | None = None) -> None:
        """Stores "match", "non-match" or "unsure". It is on disk when this returns."""
        if task.kind != "pair":
            raise InputError("This task is a record review. Answer it with judge_record.")
        self.queue.judge(task.reviewer, task.id, answer, comment)

    def judge_record(
        self, task: RecordTask, matches: Iterable[tuple[str, str]], comment: str | None = None
    ) -> None:
        """`matches` are (source, id) keys, listed or not. The candidates that are left are non-matches."""
        if task.kind != "record":
            raise InputError("This task is a pair. Answer it with judge.")
        self.record_reviews.judge(task.reviewer, task.id, self.records.numbers(matches), comment)

    def reveal[T: (Task, RecordTask)](self, task: T, candidate: tuple[str, str] | None = None) -> T:
        """With the masked values of the pair, or of the record and one candidate. It is logged."""
        return RecordLookup(replace(self._store, actor=task.reviewer)).reveal_in(task, candidate)

    def undo(self, reviewer: str) -> Task | RecordTask | None:
        """Takes back the reviewer's last answer, and gives them its task again."""
        return displayable(self.queue.undo_last(reviewer), self.records)

    def review(
        self, reviewer: str | None = None, *, port: int = 0, url: str | None = None
    ) -> background.ReviewServer:
        """Serves the review page until this Python ends, and prints `notes` and a link that signs in.

        `url` is the address of `port` for a browser on another machine, such as through JupyterHub's proxy.
        """
        server = background.serve(self._store, self.name, reviewer, port, url)
        print(*self.notes, f"Open this link to review: {server.url}", sep="\n")
        return server

    def add_matcher(
        self,
        output: TableInput,
        *,
        name: str | None = None,
        threshold: float | None = None,
        trained_on: str | None = None,
        records: RecordsInput | None = None,
        progress: Progress = no_progress,
        **options: Unpack[ReadOptions],
    ) -> list[str]:
        """Stores a matcher's output. Its new pairs join the pool. Returns notes on what was done.

        A sample takes the partners that it lacks from `records`.
        """
        declared = TrainedOn(trained_on) if trained_on else None
        return add_matcher(self._store, output, name, threshold, declared, records, options, progress)

    def update(
        self,
        records: RecordsInput,
        *,
        pairs: TableInput | None = None,
        threshold: float | None = None,
        trained_on: str | None = None,
        hide: Sequence[str] = (),
        band: tuple[float, float] | None = None,
        dry_run: bool = False,
        confirm: Callable[[list[str]], bool] = lambda notes: True,
        progress: Progress = no_progress,
        **options: Unpack[ReadOptions],
    ) -> list[str]:
        """Replaces the records of each source given, or adds it. `pairs` is the main matcher's new output.

        Returns notes on what changes. `confirm` gets them first, and can say no.
        """
        from reviewapp.importing import updating

        def figures(tx: Transaction) -> list[MatcherFigures]:
            scores = self._scores(tx, matchers(tx))
            return [MatcherFigures(s.name, s.threshold, s.basis, s.precision, s.recall, s.f1) for s in scores]

        declared, hidden = (
            TrainedOn(trained_on) if trained_on else None,
            [hide] if isinstance(hide, str) else hide,
        )
        request = updating.Request(records, pairs, threshold, declared, hidden, band, options)
        return updating.update_project(
            self._store, request, figures, lambda notes: confirm(notes) and not dry_run, progress
        )

    def updates(self) -> list[Update]:
        """Oldest first, each with the matchers' figures as they stood before it."""
        with self._store.read() as tx:
            return list(updates(tx))

    def remove_matcher(self, name: str) -> None:
        """Its pairs stay in the pool, and all labels are kept."""
        remove_matcher(self._store, name)

    def import_labels(
        self,
        labels: TableInput,
        *,
        records: RecordsInput | None = None,
        progress: Progress = no_progress,
        **options: Unpack[ReadOptions],
    ) -> list[str]:
        return import_labels(self._store, labels, records, options, progress)

    def preview(self, file: TableInput, use: str, **options: Unpack[ReadOptions]) -> Preview:
        """What `import_labels` (the use "truth") or `add_matcher` ("output") would store."""
        return preview_import(self._store, file, options, Use(use))

    def label_imports(self) -> list[imports.LabelImport]:
        """The imports of labels that can be withdrawn, oldest first, with what each would take back."""
        return imports.label_imports(self._store)

    def withdraw_import(self, id: int) -> list[str]:
        """Its judgements stop counting, and those that they superseded count again."""
        return imports.withdraw(self._store, id)

    def pool(self) -> pd.DataFrame:
        """Every candidate pair: source_l, id_l, source_r, id_r."""
        with self._store.read() as tx:
            frame: pd.DataFrame = pool_pairs(tx).to_pandas()
        return frame

    def truth(self, split: str | None = None) -> pd.DataFrame:
        """The labelled pairs: the columns of `pool`, then label (1 or 0), weight and the design's columns."""
        frame: pd.DataFrame = export.truth_table(self._store, Split(split) if split else None).to_pandas()
        return frame

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        format: str | None = None,
        split: str | None = None,
        values: bool = False,
        id_column: str | None = None,
    ) -> list[str]:
        """Writes a file in the format named, or implied by its ending. Returns notes and warnings."""
        half = Split(split) if split else None
        notes = export.export(
            self._store, path, format=format, split=half, values=values, id_column=id_column
        )
        used = "".join(
            f", by {main.described}" for main in self.matchers[:1] if format in ("links", "entities")
        )
        self.audit(
            "exported", f"{format or os.path.basename(path)}{' with record values' if values else ''}{used}"
        )
        return notes

    def export_warnings(self) -> list[str]:
        """What an export made now would leave out or warn of."""
        return export.warnings(self._store)

    def score(
        self,
        output: Matcher | TableInput | None = None,
        *,
        threshold: float | None = None,
        beta: float = 1.0,
        trained_on: str | None = None,
        progress: Progress = no_progress,
        **options: Unpack[ReadOptions],
    ) -> Score:
        """Scores a file, a frame or a stored matcher (the main one by default). It changes nothing."""
        with imports.whole_labels(self._store) as tx:
            if output is None and not matchers(tx):
                raise InputError(f"The project {self.name!r} has no matcher. Give an output to score.")
            given = matchers(tx)[0] if output is None else output
            return self._scores(tx, [given], threshold, beta, trained_on, options, progress)[0]

    def compare(
        self,
        outputs: Sequence[Matcher | TableInput] = (),
        *,
        threshold: float | Sequence[float | None] | None = None,
        beta: float = 1.0,
        trained_on: str | None = None,
        progress: Progress = no_progress,
        **options: Unpack[ReadOptions],
    ) -> Comparison:
        """Compares each with the first, on the same labels. By default, the stored matchers."""
        with imports.whole_labels(self._store) as tx:
            outputs = outputs or matchers(tx)
            return Comparison(self._scores(tx, outputs, threshold, beta, trained_on, options, progress))

    def status(self) -> Overview:
        with imports.whole_labels(self._store) as tx:
            return overview(tx, self._scores(tx, matchers(tx)))

    @contextmanager
    def rehearsal(self, seed: int | None = None) -> Iterator[Project]:
        """A throw-away copy in memory, labels included. A `seed` gives it other draws."""
        with imports.whole_labels(self._store) as tx:
            project_truth(tx)  # Loads what the copy will need, so that many copies can share it.
            database = copy_project(tx.connection, tx.project_id)
        store = ProjectStore(database, self._store.id, dict(self._store.cache))
        try:
            if seed is not None:
                with store.write() as tx:
                    tx.update(seed=seed)
            yield Project(self.name, store, Planner(ahead=False))
        finally:
            database.close()

    def oracle(self, truth: TableInput, **options: Unpack[ReadOptions]) -> simulation.Oracle:
        """A truth file as the function that `answer_from` takes."""
        with self._store.read() as tx:
            return simulation.oracle(read_truth(tx, truth, options))

    def answer_from(self, truth: simulation.Oracle, count: int) -> Positions:
        """Simulates answers to the next `count` pairs, and returns their rows in `pool`. For a rehearsal."""
        served = simulation.answer_from(self._store, truth, count)
        with self._store.read() as tx:
            rows: Positions = present_pairs(tx).cumsum()[served] - 1
        return rows

    def simulate(
        self, truth: TableInput, labels: int, *, seed: int | None = None, **options: Unpack[ReadOptions]
    ) -> Overview:
        """Where the project would stand after `labels` more answers from `truth`. It changes nothing."""
        with self.rehearsal(seed) as copy:
            copy.answer_from(self.oracle(truth, **options), labels)
            return copy.status()

    def preview_erasure(self, keys: Keys, *, known_only: bool = False, reveal: bool = False) -> Erasure:
        """The records that `erase` would erase, and what would go with them."""
        from reviewapp.importing.erasing import preview

        return preview(self._store, keys, known_only, reveal)

    def erase(self, keys: Keys, *, known_only: bool = False) -> int:
        """Removes records, by id or (source, id), for good, and returns how many. Their labels stop counting.

        An `UnfinishedError` says that they are erased, but not yet out of the database's files.
        """
        from reviewapp.importing.erasing import erase

        return erase(self._store, keys, known_only)

    def erase_record(self, source: str, id: str) -> None:
        self.erase([(source, id)])

    def delete(self) -> None:
        """Removes the project, with its records and labels, for good."""
        erasing.delete_project(self._store)

    def audit(self, action: str, detail: str = "") -> None:
        with self._store.write() as tx:
            tx.audit(action, detail)

    def _scores(
        self,
        tx: Transaction,
        given: Sequence[Matcher | TableInput],
        threshold: float | Sequence[float | None] | None = None,
        beta: float = 1.0,
        trained_on: str | None = None,
        options: ReadOptions = {},  # noqa: B006
        progress: Progress = no_progress,
    ) -> list[Score]:
        check_options(options)
        stored = {matcher.name: matcher for matcher in matchers(tx)}
        given = [stored.get(g, g) if isinstance(g, str) and not os.path.exists(g) else g for g in given]
        read = [matcher_output(tx, each) if isinstance(each, Matcher) else each for each in given]
        outputs, records = read_outputs(read, register(tx), tx.link_type, sources(tx), options, progress)
        truth, declared, scores = project_truth(tx), TrainedOn(trained_on) if trained_on else None, []
        truth = truth if len(records) == len(truth.register) else replace(truth, register=records)
        for each, output, cut in zip(given, outputs, one_each(threshold, len(given)), strict=True):
            if isinstance(each, Matcher):
                name, cut = each.name, each.threshold if cut is None else cut
            else:
                name = default_name(each, set())
            training = training_of(tx, each if isinstance(each, Matcher) else stored_as(tx, output), declared)
            score = evaluate(
                output,
                truth,
                training.among(present_pairs(tx)),
                name=name,
                threshold=cut,
                beta=beta,
                values=lambda: padded(self.records.table(), len(records)),
            )
            hidden = partial(self._hidden_table, len(records))
            scores.append(replace(score, hidden=hidden, describe_study=self._study))
        return scores

    def _hidden_table(self, size: int) -> pa.Table:
        with self._store.read() as tx:
            return padded(hidden_table(tx), size)

    def _study(self) -> Study:
        work = self.quality.report()
        with imports.whole_labels(self._store) as tx:
            return study(tx, work)
