"""Generated pools of the kinds that a sampler is likeliest to get wrong. Every output is cut at 0.5."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from reviewapp.demo.matchers import fuzzy_text
from reviewapp.demo.people import invent_people

# Each case's folder. The records in "blank" say nothing, so only the scores can teach the model.
AWKWARD = {
    "few-matches": "people",
    "nearly-all-matches": "people",
    "random-scores": "people",
    "inverted-scores": "people",
    "tied-scores": "people",
    "large-entities": "people",
    "rare-duplicates": "people",
    "blank-records": "blank",
    "blank-records-few-matches": "blank",
    "blank-records-unscored": "blank",
    "blank-records-random-scores": "blank",
}


def _retyped(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Dozens of copies of each person, with values lost or mistyped."""

    def retype(value: object) -> object:
        luck, text = rng.random(), str(value)
        at = rng.integers(len(text) or 1)
        return None if luck < 0.3 or pd.isna(value) else text[:at] + text[at + 1 :] if luck < 0.6 else value

    copies = people.loc[people.index.repeat(rng.integers(5, 25, len(people)))].reset_index(drop=True)
    fields = copies.columns.drop("entity")
    copies[fields] = copies[fields].map(retype)
    return copies.sample(frac=1, random_state=0).set_axis(
        pd.Index([f"r{n}" for n in range(len(copies))], name="id")
    )


def write_awkward(folder: Path, name: str) -> None:
    rng = np.random.default_rng(0)
    people = invent_people(4000, seed=2, flat=True).set_index("id")
    if name == "large-entities":
        people = _retyped(people[people["entity"].isin(people["entity"].unique()[:120])], rng)
    elif name == "rare-duplicates":
        people = people[~people["entity"].duplicated() | (rng.random(len(people)) < 0.04)].copy()
    entity, pairs = people.pop("entity"), fuzzy_text(people.reset_index())
    same = entity[pairs["id_l"]].to_numpy() == entity[pairs["id_r"]].to_numpy()
    if AWKWARD[name] == "blank":
        people = pd.DataFrame({"token": rng.integers(10**8, 10**9, len(people))}, people.index)
        pairs["score"] = expit(2 * (rng.normal(size=len(pairs)) + 3.5 * same - 2.3))
    if name.endswith("random-scores"):
        pairs["score"] = rng.random(len(pairs)) ** 4
    elif name == "inverted-scores":
        pairs["score"] = 1 - pairs["score"]
    elif name == "tied-scores":
        pairs["score"] = (2 * pairs["score"]).round() / 2
    elif name.endswith("unscored"):
        pairs["score"] = pairs["score"].round()
    elif name.endswith("few-matches"):
        pairs = pairs[~same | (rng.random(len(pairs)) < 0.01)]
    elif name == "nearly-all-matches":
        pairs = pairs[same | (rng.random(len(pairs)) < 0.001)]
    folder.mkdir(parents=True)
    people.to_csv(folder / "records.csv")
    entity.rename("cluster_id").to_csv(folder / "truth.csv")
    pairs.to_csv(folder / "pairs.csv", index=False)
