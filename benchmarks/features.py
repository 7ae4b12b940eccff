"""How much the pair features teach a small model, and how fast they, a comparison and a search are.

    python -m benchmarks.features [--data DIR] [--records 1000000]

The model is a ridge logistic regression on 500 pairs drawn uniformly from the built-in candidates.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from benchmarks.candidates import load, present
from reviewapp.demo.people import invent_people
from reviewapp.domain import LinkType
from reviewapp.similarity.candidates import find_candidates
from reviewapp.similarity.differences import compare_records
from reviewapp.similarity.features import pair_features
from reviewapp.similarity.rarity import Rarity
from reviewapp.similarity.search import RecordSearch
from reviewapp.stats.pairs import decode

LABELS, SEEDS = 500, 20


def held_out_loss(inputs: np.ndarray, matches: np.ndarray) -> float:
    inputs = (inputs - inputs.mean(axis=0)) / np.maximum(inputs.std(axis=0), 0.1)
    losses = []
    for seed in range(SEEDS):
        order = np.random.default_rng(seed).permutation(len(matches))
        seen, unseen = order[:LABELS], order[LABELS : LABELS + 50_000]
        model = LogisticRegression(max_iter=1000).fit(inputs[seen], matches[seen])
        losses.append(log_loss(matches[unseen], model.predict_proba(inputs[unseen])))
    return float(np.mean(losses))


def quality(data: Path) -> None:
    print("| Data set | Features | Log-loss, overall similarity alone | Log-loss, all |\n|---|---|---|---|")
    for name in (name for name in present(data) if "held-out" not in name):  # Those have too few matches.
        given = load(data, name)
        pool = given.candidates()
        inputs = pair_features(given.records, given.register.source, pool).astype(np.float32)
        matches = np.isin(pool, given.truth)
        alone, every = held_out_loss(inputs[:, :1], matches), held_out_loss(inputs, matches)
        print(f"| {name} | {inputs.shape[1]} | {alone:.4f} | {every:.4f} |", flush=True)


def timed[Result](job: str, work: Callable[[], Result], times: int = 1) -> Result:
    start, cpu = time.perf_counter(), time.process_time()
    result = work()
    seconds, cpu = (time.perf_counter() - start) / times, (time.process_time() - cpu) / times
    print(f"| {job} | {seconds:.3g} | {cpu:.3g} |", flush=True)
    return result


def speed(size: int) -> None:
    people = invent_people(size, seed=1, flat=True).drop(columns=["id", "entity"])
    records, source = pa.Table.from_pandas(people, preserve_index=False), np.zeros(size, int)
    pool = find_candidates(records, source, LinkType.DEDUPE, budget=1)
    print(f"\n| Job, with {size:,} records | Seconds | CPU seconds |\n|---|---|---|")
    timed(f"Features of {len(pool):,} pairs", lambda: pair_features(records, source, pool))
    rarity = timed("Count every value, once", lambda: Rarity(records))
    pairs = list(zip(*(records.take(side[:200]).to_pylist() for side in decode(pool)), strict=True))
    timed("Compare two records", lambda: [compare_records(*pair, rarity) for pair in pairs], len(pairs))
    search = timed("Index every word, once", lambda: RecordSearch(records))
    texts = [f"{one['first_name']} {one['last_name']} {one['city']}" for one, _ in pairs[:30]]
    timed("Search for a name and a city", lambda: [search.find(text, 20) for text in texts], len(texts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--records", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if arguments.data.is_dir():
        quality(arguments.data)
    speed(arguments.records)


if __name__ == "__main__":
    main()
