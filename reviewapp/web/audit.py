"""The audit log's page, for a project and for the workspace."""

from io import BytesIO

from flask import render_template, request, send_file
from flask.typing import ResponseReturnValue

from reviewapp.accounts.log import AuditLog
from reviewapp.tables.writing import csv_bytes
from reviewapp.web.paging import page_number

EVENTS_A_PAGE = 50


def log_page(log: AuditLog, name: str) -> ResponseReturnValue:
    if request.method == "POST":
        contents = BytesIO(csv_bytes(log.export()))
        return send_file(contents, as_attachment=True, download_name=f"{name}-audit-log.csv")
    number = page_number()
    events, total = log.page(offset=(number - 1) * EVENTS_A_PAGE, limit=EVENTS_A_PAGE)
    return render_template("audit.html", events=events, total=total, page=number, per_page=EVENTS_A_PAGE)
