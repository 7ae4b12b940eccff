"""A reviewer who knows the answers. A pair is the frozenset of its two ids."""

from itertools import combinations

import pandas as pd
from playwright.sync_api import expect


def true_matches(people):
    return {frozenset(pair) for _, ids in people.groupby("entity")["id"] for pair in combinations(ids, 2)}


def answer_task(page, matches):
    """Answers the pair or record review on screen, and gives its pairs."""
    task = page.locator(".scripted [data-task]").get_attribute("data-task")
    first, *others = page.locator("[data-task] .id").all_text_contents()
    pairs = [frozenset([first, other]) for other in others]
    if page.locator(".pair").count():
        page.keyboard.press("m" if pairs[0] in matches else "n")
    else:
        for box, pair in zip(page.locator("[name=picked]").all(), pairs, strict=True):
            box.set_checked(pair in matches)
        page.keyboard.press("Enter")
    expect(page.locator(f'[data-task="{task}"]')).to_have_count(0)
    return pairs


def check_truth(path, asked, matches):
    """It can have more pairs than were asked: two ticked candidates match each other."""
    rows = pd.read_csv(path, dtype=str).itertuples()
    labels = {frozenset([row.id_l, row.id_r]): row.label == "1" for row in rows}
    assert labels == {pair: pair in matches for pair in {*asked, *(matches & set(labels))}}
