"""From labels and a matcher's links to entities, and ids for them. Arrays in and out."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from reviewapp.stats.clusters import connect, together
from reviewapp.stats.pairs import Codes, decode, encode

Numbers = NDArray[np.int64]


def close(matches: Codes, non_matches: Codes, links: Codes, records: int) -> Numbers:
    """Each record's entity: `matches` are joined, then `links` in order, but none that joins a non-match."""
    sure = connect(matches, records)
    apart = non_matches[~together(sure, non_matches)]
    loose = connect(np.append(matches, links), records)
    apart = apart[together(loose, apart)]
    # Order matters only in the groups that would hold a non-match, so only those are walked link by link.
    contested = np.isin(loose[decode(links)[0]], loose[decode(apart)[0]])
    kept = ~contested
    kept[contested] = _allowed(sure, links[contested], apart)
    return connect(np.append(matches, links[kept]), records) if len(apart) else loose


def _allowed(groups: Numbers, links: Codes, apart: Codes) -> list[bool]:
    """Union-find, in which each root holds the non-matches that have one end in its set."""
    parent = list(range(int(groups.max(initial=0)) + 1))
    barred: dict[int, set[int]] = defaultdict(set)
    for ends in decode(apart):
        for number, group in enumerate(groups[ends].tolist()):
            barred[group].add(number)

    def root(group: int) -> int:
        while (above := parent[group]) != group:
            parent[group] = parent[above]
            group = parent[group]
        return group

    allowed, none = [], set[int]()
    for one, other in zip(*(map(root, groups[ends].tolist()) for ends in decode(links)), strict=True):
        fewer, more = barred.get(one, none), barred.get(other, none)
        allowed.append(one == other or fewer.isdisjoint(more))
        if one != other and allowed[-1]:
            if len(fewer) > len(more):
                one, other, fewer, more = other, one, more, fewer
            parent[one] = other
            more |= barred.pop(one, none)
    return allowed


def spanning(clusters: Numbers, source: NDArray[np.int32] | None) -> Codes:
    """Few pairs that connect each cluster. Given each record's `source`, they lie across sources."""
    members = np.flatnonzero(clusters >= 0)

    def firsts(among: Numbers) -> Numbers:
        found = np.full(len(clusters), len(clusters))
        np.minimum.at(found, clusters[among], among)
        of_members: NDArray[np.int64] = found[clusters[members]]
        return of_members

    hubs = firsts(members)
    if source is not None:
        beside = source[members] == source[hubs]
        hubs = np.where(beside, firsts(members[~beside]), hubs)
    return np.unique(encode(members, hubs)[(hubs != members) & (hubs < len(clusters))])


def lasting_ids(entities: Numbers, earlier: Numbers, issued: int) -> Numbers:
    """An id for each record. `earlier` has those last given, or 0, and none above `issued` was ever given.

    An id goes to the entity with the most of its records. Other entities get ids that are new.
    """
    ids = np.zeros(int(entities.max(initial=0)) + 1, dtype=np.int64)
    cells, sizes = np.unique((entities << 32 | earlier)[earlier > 0], return_counts=True)
    entity, old = decode(cells[np.argsort(-sizes, kind="stable")])
    while len(entity):
        best = np.intersect1d(np.unique(entity, return_index=True)[1], np.unique(old, return_index=True)[1])
        ids[entity[best]] = old[best]
        free = (ids[entity] == 0) & ~np.isin(old, old[best])
        entity, old = entity[free], old[free]
    new = np.unique(entities[ids[entities] == 0])
    ids[new] = issued + 1 + np.arange(len(new))
    return ids[entities]
