"""A project's tabs. A coordinator's are grouped by job, and only those of the present job are shown."""

from typing import NamedTuple

from flask import request, url_for

_OVERVIEW = {"Overview": "projects.overview"}
_REVIEWING = {"Review": "review.page", "Review records": "record_review.page", "History": "history.page"}
JOBS = {
    "Reviewing": {**_REVIEWING, "Adjudicate": "adjudication.page"},
    "Results": {**_OVERVIEW, "Report": "reports.matcher", "Export": "exports.page"},
    "Manage": {"Team": "team.page", "Import": "imports.page", "Settings": "settings.page"},
}


class Tab(NamedTuple):
    label: str
    url: str
    is_current: bool


def navigation(project: str, is_coordinator: bool) -> tuple[list[Tab], list[Tab]]:
    """The jobs, and the pages to show."""

    def tabs(pages: dict[str, str]) -> list[Tab]:
        return [
            Tab(label, url_for(endpoint, name=project), endpoint.partition(".")[0] == request.blueprint)
            for label, endpoint in pages.items()
        ]

    if not is_coordinator:
        return [], tabs(_OVERVIEW | _REVIEWING)
    by_job = {job: tabs(pages) for job, pages in JOBS.items()}
    # The pages without a tab of their own are all reached from Settings.
    present = next((job for job, pages in by_job.items() if any(tab.is_current for tab in pages)), "Manage")
    return [Tab(job, pages[0].url, job == present) for job, pages in by_job.items()], by_job[present]
