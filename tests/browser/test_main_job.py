"""Abt-Buy as published, through the real command and the real server."""

import json
import subprocess
import sys

import pandas as pd
from playwright.sync_api import expect

from reviewapp import Workspace
from tests.browser.navigation import follow, submit
from tests.conftest import PASSWORD
from tests.serving import environment, running_server


def test_create_review_restart_export_and_score(shared_data, browser, tmp_path):
    def run(line):
        command = [sys.executable, "-m", "reviewapp", *line.split()]
        return subprocess.check_output(command, cwd=data, env=environment(tmp_path), text=True)

    data = shared_data / "abt-buy"
    matches = set(
        pd.read_csv(data / "abt_buy_perfectMapping.csv", dtype=str).itertuples(index=False, name=None)
    )
    run("create shops --records Abt.csv --records Buy.csv --pairs tfidf_pairs.csv --threshold 0.5 --seed 1")
    given = {}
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
            for _ in range(32):
                task = page.locator(".scripted [data-task]").get_attribute("data-task")
                first, *others = page.locator("[data-task] .id").all_text_contents()
                is_abt = page.locator("[data-task] .key bdi").first.text_content() == "Abt"
                pairs = [(first, other) if is_abt else (other, first) for other in others]
                given |= {pair: int(pair in matches) for pair in pairs}
                if page.locator(".pair").count():
                    page.keyboard.press("m" if given[pairs[0]] else "n")
                else:
                    for box, pair in zip(page.locator("[name=picked]").all(), pairs, strict=True):
                        box.set_checked(pair in matches)
                    page.keyboard.press("Enter")
                expect(page.locator(f'[data-task="{task}"]')).to_have_count(0)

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
    with Workspace(tmp_path) as workspace:
        project = workspace.project("shops")
        assert {(row.id_l, row.id_r): row.label for row in project.truth().itertuples()} == given
        scored = project.score(data / "tfidf_pairs.csv", threshold=0.5).to_dict()
    assert scored == json.loads(run("score tfidf_pairs.csv --project shops --threshold 0.5 --json"))
