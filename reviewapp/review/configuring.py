"""Changing a project's settings, and what follows from each change."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any, SupportsFloat

from sqlalchemy import select

from reviewapp.domain import Field, Order, Visibility
from reviewapp.errors import InputError
from reviewapp.evaluation.requirements import Requirement
from reviewapp.keys.numbering import choose_threshold
from reviewapp.review.labels import settle
from reviewapp.review.rounds import cut_short
from reviewapp.review.visibility import KEYWORDS, chosen_fields, infos_for
from reviewapp.stats.pairs import Codes
from reviewapp.store.matchers import (
    Matcher,
    change_matcher,
    digest_of,
    find_matcher,
    make_main,
    matcher_output,
    matchers,
)
from reviewapp.store.models import PairRow
from reviewapp.store.parts import staging
from reviewapp.store.pool import Features, features_table, pool_codes
from reviewapp.store.records import fields_table, present, register, source_infos
from reviewapp.store.settings import Settings, as_field
from reviewapp.store.transaction import ProjectStore, Transaction

# Features worked out from a snapshot fit the project only while these stamps stay the same.
FEATURE_INPUTS = ("features", "records")


def configure(store: ProjectStore, changes: dict[str, Any], if_version: str | None = None) -> None:
    changes = dict(changes)
    main, threshold = changes.pop("main", None), changes.pop("threshold", None)
    while True:
        with store.read() as tx:
            chosen = _chosen_matcher(tx, main, threshold)
            wanted, seen, tables = _changed(tx, changes, chosen), tx.version("matchers", *FEATURE_INPUTS), {}
            if _correspondence(wanted) != _correspondence(tx.settings):
                tables = features_table(features_of(tx, wanted.fields, pool_codes(tx)))
        with staging(store.database, tables) as staged, store.write() as tx:
            if if_version and if_version != tx.settings.version:
                raise InputError(
                    "The settings were changed elsewhere while this page was open. Open Settings again "
                    "to see them, or save once more to replace them with these."
                )
            if tx.version("matchers", *FEATURE_INPUTS) == seen:
                tx.put(staged)
                _apply(tx, tx.settings, _changed(tx, changes, chosen))
                if chosen and chosen != matchers(tx)[0]:
                    change_matcher(tx, chosen.name, threshold=chosen.threshold, digest=chosen.digest)
                    make_main(tx, chosen.name)
                    cut_short(tx, gently=not tx.settings.active_band)
                    tx.audit("main matcher chosen", chosen.described)
                return


def _chosen_matcher(tx: Transaction, name: str | None, threshold: float | None) -> Matcher | None:
    """The main matcher as it is to be."""
    chosen = next(iter(matchers(tx)), None) if name is None else find_matcher(tx, name)
    if threshold is None:
        return chosen
    if chosen is None or chosen.threshold is None:
        raise InputError("A threshold needs a main matcher with scores.")
    if not isinstance(threshold, SupportsFloat):
        raise InputError("The threshold must be a number.")
    output = matcher_output(tx, chosen)
    threshold = choose_threshold(output, threshold)
    return replace(chosen, threshold=threshold, digest=digest_of(output, threshold))


def features_of(tx: Transaction, fields: tuple[Field, ...], codes: Codes) -> Features:
    from reviewapp.similarity.growing import features_among

    return features_among(fields_table(tx, fields), register(tx).source, codes, present(tx))


def _apply(tx: Transaction, old: Settings, new: Settings) -> None:
    if new == old:
        return
    tx.update(settings=asdict(new))
    tx.stamp("settings")
    tx.settings = new
    if (infos := infos_for(tx, new.fields)) != source_infos(tx):
        tx.update(sources=list(map(asdict, infos)))
        tx.stamp("records")
    if (new.order, new.band) != (old.order, old.band):
        cut_short(tx)
    if (new.reviews_per_pair, new.overlap) != (old.reviews_per_pair, old.overlap):
        drawn = select(PairRow.id).where(PairRow.project_id == tx.project_id, PairRow.rank.is_not(None))
        settle(tx, tx.connection.scalars(drawn).all())
    if new.rechecks != old.rechecks:
        in_doubt = (PairRow.rechecks > 0) | (PairRow.dissenting > 0) | PairRow.split
        settle(
            tx,
            tx.connection.scalars(
                select(PairRow.id).filter_by(project_id=tx.project_id).where(in_doubt)
            ).all(),
        )
    tx.audit("settings changed", ", ".join(_differences(old, new)))


def _differences(old: Settings, new: Settings) -> Iterator[str]:
    """For the log, which must show who let reviewers see more."""
    for name, value in vars(new).items():
        if value != vars(old)[name]:
            yield f"{name} {'on' if value else 'off'}" if isinstance(value, bool) else name
    was, now = ({field.name: field.visibility for field in each.fields} for each in (old, new))
    for name in was | now:
        if was.get(name) != now.get(name):
            yield f"{name} is {now.get(name, Visibility.HIDDEN)}"


def _changed(tx: Transaction, changes: dict[str, Any], main: Matcher | None) -> Settings:
    plain = {**vars(tx.settings), **changes}
    choices = {keyword: plain.pop(keyword) for keyword in KEYWORDS if keyword in plain}
    try:
        if choices or "fields" in changes:
            given = list(map(as_field, changes["fields"])) if "fields" in changes else None
            plain["fields"] = chosen_fields(tx, given, choices)
        settings = Settings.from_plain(plain)
    except (TypeError, LookupError) as error:
        raise InputError(
            f"One of these settings has the wrong kind of value: {', '.join(changes)}."
        ) from error
    for target in settings.targets:
        Requirement.parse(target)
    if settings.order == Order.BAND and (main is None or main.threshold is None):
        raise InputError("The band order needs a main matcher with scores.")
    if main and (sample := register(tx).sample):
        sample.check_band(settings.active_band, main.name)
    return settings


def _correspondence(settings: Settings) -> set[tuple[str | None, ...]]:
    return {field.columns for field in settings.fields}
