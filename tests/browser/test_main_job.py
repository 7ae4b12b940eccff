"""Abt-Buy as published, through the real command and the real server."""

import json
import subprocess
import sys

import pandas as pd
from playwright.sync_api import expect

from reviewapp import Workspace
from tests.browser.answering import answer_task, check_truth
from tests.browser.navigation import follow, submit
from tests.conftest import PASSWORD
from tests.serving import environment, running_server


def test_create_review_restart_export_and_score(shared_data, browser, tmp_path):
    def run(line):
        command = [sys.executable, "-m", "reviewapp", *line.split()]
        return subprocess.check_output(command, cwd=data, env=environment(tmp_path), text=True)

    data = shared_data / "abt-buy"
    matches = set(map(frozenset, pd.read_csv(data / "abt_buy_perfectMapping.csv", dtype=str).values))
    run("create shops --records Abt.csv --records Buy.csv --pairs tfidf_pairs.csv --threshold 0.5 --seed 1")
    with browser.new_context() as context:
        page = context.new_page()
        with running_server(tmp_path) as (_, link):
            page.goto(link)
            for label, text in [
                ("Your name", "ann"),
                ("New password", PASSWORD),
                ("The same again", PASSWORD),
            ]:
                page.get_by_label(label).fill(text)
            submit(page, "Save and sign in")
            follow(page.get_by_role("link", name="Review").last)
            asked = [pair for _ in range(32) for pair in answer_task(page, matches)]

        with running_server(tmp_path) as (_, link):
            page.goto(f"{link}/projects/shops/export")
            with page.expect_download() as download:
                page.get_by_role("button", name="Download").first.click()
            downloaded = download.value.path().read_bytes()
            page.goto(f"{link}/projects/shops/report/upload")
            page.locator("input[type=file]").set_input_files(data / "tfidf_pairs.csv")
            submit(page, "Score")
            expect(page.get_by_text("Of the 1,986 matches that it predicts")).to_be_visible()

    run(f"export shops -o {tmp_path / 'truth.csv'}")
    assert (tmp_path / "truth.csv").read_bytes() == downloaded
    check_truth(tmp_path / "truth.csv", asked, matches)
    with Workspace(tmp_path) as workspace:
        project = workspace.project("shops")
        scored = project.score(data / "tfidf_pairs.csv", threshold=0.5).to_dict()
    assert scored == json.loads(run("score tfidf_pairs.csv --project shops --threshold 0.5 --json"))
