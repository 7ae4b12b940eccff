"""The HTTP API, for programs that hold an API token."""

import json
import re
from typing import Any

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from reviewapp.domain import Record, RecordTask, Task
from reviewapp.errors import InputError
from reviewapp.project import Project
from reviewapp.review.tickets import RECORDS, ticket_of
from reviewapp.similarity.differences import ValueComparison
from reviewapp.store.matchers import Matcher
from reviewapp.tables.reading import Upload
from reviewapp.web.access import coordinator, member, user
from reviewapp.web.exports import download

JSON_LIMIT = 256 << 10

blueprint = Blueprint("api", __name__, url_prefix="/api/projects/<name>")


@blueprint.post("/next")
@member
def next_task(project: Project) -> ResponseReturnValue:
    return _next(project, project.next_task(user().name, records=_body().get("records") is True))


@blueprint.post("/judgements")
@member
def judge(project: Project) -> ResponseReturnValue:
    body, queue, reviewer = {"comment": None, **_body()}, project.queue, user().name
    task, records = _ticket(body), body.get("records") is True
    match body:
        case {"answer": str(answer), "comment": str() | None as comment} if (
            task is not None and task < RECORDS
        ):
            return _next(project, queue.judge_and_next(reviewer, task, answer, comment, records=records))
        case {"matches": list(matches), "comment": str() | None as comment} if task and task >= RECORDS:
            picked = project.records.numbers(map(_key, matches))
            return _next(
                project,
                queue.judge_record_and_next(reviewer, task - RECORDS, picked, comment, records=records),
            )
    raise InputError(
        'Send JSON such as {"task": 12, "answer": "match"} for a pair, or {"task": 12, "matches": '
        '[{"source": "buy", "id": "207"}]} for a record, with "comment" if you wish.'
    )


@blueprint.post("/reveal")
@member
def reveal(project: Project) -> ResponseReturnValue:
    if (ticket := _ticket(body := _body())) is None:
        raise InputError('Send JSON such as {"task": 12}, with "candidate" if the task is a record.')
    if ticket < RECORDS:
        return {"task": _task(project, project.reveal(project.queue.task(user().name, ticket)))}
    task = project.record_reviews.task(user().name, ticket - RECORDS)
    return {"task": _task(project, project.reveal(task, _key(body.get("candidate"))))}


@blueprint.get("/status")
@coordinator
def status(project: Project) -> ResponseReturnValue:
    return project.status().to_dict()


@blueprint.get("/export")
@coordinator
def export(project: Project) -> ResponseReturnValue:
    given = request.args
    return download(
        project, given.get("format", "csv"), split=given.get("split"), values=given.get("values") == "true"
    )


@blueprint.route("/score", methods=["GET", "POST"])
@coordinator
def score(project: Project) -> ResponseReturnValue:
    """GET scores a stored matcher; POST, the file in the form field `file`."""
    try:
        threshold = float(request.values["threshold"]) if "threshold" in request.values else None
    except ValueError:
        raise InputError("The threshold must be a number.") from None
    output: Matcher | Upload | None
    if request.method == "GET":
        output = project.matcher(name) if (name := request.args.get("matcher")) else None
    elif "file" in request.files:
        file = request.files["file"]
        output = Upload(file.filename or "upload.csv", file.read())
    else:
        raise InputError("Send the matcher's output as the form field `file`.")
    return project.score(output, threshold=threshold, trained_on=request.values.get("trained_on")).to_dict()


def _body() -> dict[str, Any]:
    request.max_content_length = JSON_LIMIT
    try:
        return {**json.loads(request.get_data())}
    except ValueError, TypeError, RecursionError:
        return {}


def _ticket(body: dict[str, Any]) -> int | None:
    return int(str(body["task"])) if re.fullmatch("[0-9]{1,18}", str(body.get("task"))) else None


def _key(given: object) -> tuple[str, str]:
    match given:
        case {"source": str(source), "id": str() | int() as id}:
            return source, str(id)
    raise InputError('Name a record as {"source": "buy", "id": "207"}.')


def _next(project: Project, task: Task | RecordTask | None) -> dict[str, Any]:
    if task is None:
        return {"task": None, "held": project.queue.held(user().name)}
    return {"task": _task(project, task)}


def _task(project: Project, task: Task | RecordTask) -> dict[str, Any]:
    has_masks = project.settings.masked

    def masks(left: Record, right: Record) -> dict[str, Any]:
        if not has_masks:
            return {}
        compared = project.records.compare(left, right)
        return {"masked": {each.name: list(map(_line, each.values)) for each in compared if each.masked}}

    named = {"id": ticket_of(task), "kind": task.kind}
    if isinstance(task, Task):
        return (
            named | {"left": _record(task.left), "right": _record(task.right)} | masks(task.left, task.right)
        )
    candidates = [_record(each) | masks(task.record, each) for each in task.candidates]
    return named | {"record": _record(task.record), "candidates": candidates}


def _line(line: ValueComparison) -> dict[str, Any]:
    left, right = ("".join(segment.text for segment in side) or None for side in (line.left, line.right))
    return {"state": line.state, "left": left, "right": right, "difference": line.difference}


def _record(record: Record) -> dict[str, Any]:
    return {"source": record.source, "id": record.id, "fields": record.fields}
