"""The main job through the systemd unit, nginx configuration and sign-on settings in docs/hosting.md."""

import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from reviewapp.tables.limits import MAX_UPLOAD_BYTES
from tests.browser.answering import answer_task, check_truth, true_matches
from tests.browser.navigation import follow, follow_link, submit
from tests.browser.test_imports import wait_until_imported
from tests.provider import running_provider
from tests.serving import required, reserved_port, running_server

MANUAL = (Path(__file__).parents[2] / "docs" / "hosting.md").read_text(encoding="utf-8")
HOST = "review.localhost"  # Browsers take it for loopback, and for another site than the provider's.


def from_the_manual(language, changes):
    (text,) = re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)
    assert all(old in text for old in changes)
    return re.sub("|".join(map(re.escape, changes)), lambda old: str(changes[old[0]]), text)


@contextmanager
def running_nginx(folder, port, inner_port):
    nginx = required("nginx", "/usr/sbin/nginx")
    certify = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={HOST} -keyout reviewapp.key -out reviewapp.crt"
    subprocess.run([required("openssl"), *certify.split()], cwd=folder, check=True, capture_output=True)
    site = from_the_manual(
        "nginx",
        {"stats.example.org": HOST, "8443": f"127.0.0.1:{port}", "5000": inner_port, "/etc/ssl": folder},
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log access.log; {''.join(f'{kind}_temp_path {kind};' for kind in kinds)}\n{site}}}"
    )
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield
        finally:
            process.kill()


@pytest.fixture
def hosted(tmp_path, monkeypatch):
    """Gives the public URL, and the first coordinator's link."""
    with reserved_port() as port, reserved_port() as inner_port:
        url, instance = f"https://{HOST}:{port}/review", tmp_path / "instance"
        unit = from_the_manual(
            "ini",
            {"stats.example.org": HOST, "8443": port, "5000": inner_port, "/var/lib/reviewapp": instance},
        )
        with running_provider(f"{url}/sign-in/callback") as given, running_nginx(tmp_path, port, inner_port):
            examples = ("https://login.example.org/realms/staff", "reviewapp", "the-secret")
            settings = from_the_manual("sh", dict(zip(examples, given, strict=True)))
            for name, value in re.findall(r"(REVIEWAPP_\w+)=(.*)", unit + settings):
                monkeypatch.setenv(name, value)
            with running_server(instance, *re.search("ExecStart=(.*)", unit)[1].split()[1:]) as (_, link):
                yield url, link


@pytest.fixture
def open_page(browser, hosted):
    """In a browser of its own. The test fails if any of our pages, scripts or styles cannot be had."""
    contexts, failed = [], []

    def at(link):
        contexts.append(context := browser.new_context(ignore_https_errors=True))
        context.on("response", lambda got: HOST in got.url and got.status >= 404 and failed.append(got.url))
        context.on("weberror", lambda raised: failed.append(raised.error))
        page = context.new_page()
        page.goto(link)
        return page

    yield at
    for context in contexts:
        context.close()
    assert not failed


def sign_on(page, email):
    page.get_by_text("Use single sign-on").click()
    page.wait_for_url("**/oauth2/authorize?*")
    page.locator("#subject-input").fill(email)
    follow(page.get_by_role("button", name="Authorize", exact=True))


def download(page, control):
    with page.expect_download() as started:
        control.click()
    return started.value.path()


def test_the_main_job_through_nginx_and_single_sign_on(
    hosted, open_page, people, people_pairs, tmp_path, check_accessible
):
    url, first_link = hosted
    ann = open_page(first_link)
    check_accessible(ann)
    ann.get_by_label("Your name").fill("ann")
    sign_on(ann, "ann@example.org")

    # Blank lines take the upload past nginx's default limit of 1 MB.
    (tmp_path / "people.csv").write_text(people.drop(columns="entity").to_csv(index=False) + "\n" * 2**20)
    people_pairs.to_csv(tmp_path / "scored.csv", index=False)
    follow_link(ann, "New project")
    ann.get_by_label("Records", exact=True).set_input_files(tmp_path / "people.csv")
    ann.get_by_label("A matcher's output").set_input_files(tmp_path / "scored.csv")
    submit(ann, "Upload and preview")
    ann.get_by_label("Project name").fill("people")
    submit(ann, "Create the project")
    wait_until_imported(ann)
    ann.goto(f"{url}/projects/people/team")
    ann.get_by_label("Name", exact=True).fill("kim")
    submit(ann, "Invite")

    kim = open_page(ann.locator("#invitation").text_content())
    sign_on(kim, "kim@example.org")
    submit(kim, "Sign out")
    kim.goto(f"{url}/projects/people/review")
    expect(kim.get_by_label("Password")).to_have_count(0)
    check_accessible(kim)
    sign_on(kim, "kim@example.org")
    matches = true_matches(people)
    asked = [pair for _ in range(20) for pair in answer_task(kim, matches)]

    stranger = open_page(url)
    sign_on(stranger, "lee@example.org")
    expect(stranger.get_by_role("main")).to_contain_text("lee@example.org has no active account here")

    ann.goto(f"{url}/projects/people/export")
    check_truth(download(ann, ann.get_by_role("button", name="Download").first), asked, matches)
    ann.goto(f"{url}/projects/people/report/upload")
    ann.locator("input[type=file]").set_input_files(tmp_path / "scored.csv")
    submit(ann, "Score")
    assert "Precision" in download(ann, ann.get_by_role("link", name="Download the report")).read_text(
        "utf-8"
    )

    ann.goto(url)
    for link in ("Accounts", "Audit log"):
        follow_link(ann, link)
        check_accessible(ann)
    log = pd.read_csv(download(ann, ann.get_by_role("button", name="Export as CSV")))
    assert "as lee@example.org, from 127.0.0.1" in set(log["detail"])
    assert "invitation" not in (tmp_path / "access.log").read_text()


def test_nginx_takes_the_largest_upload():
    assert f"client_max_body_size {MAX_UPLOAD_BYTES / 2**30:g}g;" in MANUAL


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = tmp_path / "reviewapp.service"
    unit.write_text(from_the_manual("ini", {"/opt/reviewapp/bin/reviewapp": sys.executable}))
    checked = subprocess.run([required("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert checked.returncode == 0 and unit.name not in checked.stderr, checked.stderr
