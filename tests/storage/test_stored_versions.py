"""What each release stored must still open, whole. `workspaces/write.py` wrote it."""

import gzip
import json
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, func, select

from reviewapp import Workspace, score
from reviewapp.store.schema import MIGRATIONS
from tests.storage.workspaces.write import PASSWORD, answer, contents

STORED = Path(__file__).parent / "workspaces"


def copy_unmigrated(file, revision, url):
    """As that release's `copy-to` would."""
    source, target, tables = create_engine(f"sqlite:///{file}"), create_engine(url), MetaData()
    with source.connect() as reading, target.begin() as writing:
        config = Config(attributes={"connection": writing})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, revision)
        tables.reflect(writing, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            if rows := reading.execute(select(table)).mappings().all():
                writing.execute(table.insert(), rows)
            if "id" in table.c:
                writing.execute(
                    select(func.setval(func.pg_get_serial_sequence(table.name, "id"), func.max(table.c.id)))
                )
    source.dispose()
    target.dispose()


@pytest.mark.storage
@pytest.mark.parametrize("on_postgresql", [False, True])
@pytest.mark.parametrize("revision", sorted(file.stem for file in STORED.glob("*.truth")))
def test_a_stored_workspace_opens_and_goes_on(revision, on_postgresql, tmp_path, request):
    file, url = tmp_path / "reviewapp.sqlite", None
    file.write_bytes(gzip.decompress((STORED / f"{revision}.sqlite.gz").read_bytes()))
    if on_postgresql:
        copy_unmigrated(file, revision, url := request.getfixturevalue("postgresql_url"))
    with Workspace(tmp_path, url=url, create=False) as workspace:
        check(workspace, STORED / revision, tmp_path)


def check(workspace, stem, folder):
    project = workspace.project("people")
    assert contents(project, folder) == json.loads(gzip.decompress(stem.with_suffix(".json.gz").read_bytes()))
    assert all(workspace.accounts.sign_in(name, PASSWORD, "here") for name in ("ann", "kim", "lee"))
    frozen, before = score(stem.with_suffix(".scored.csv"), truth=stem.with_suffix(".truth")), project.score()
    assert (frozen.counts, frozen.basis, before.basis) == (before.counts, "estimated", "estimated")
    assert frozen.f1.low <= before.f1.value <= frozen.f1.high

    entity = json.loads(stem.with_suffix(".entities.json").read_text())
    answer(project, "kim", 60, entity)
    pool = project.pool()[["id_l", "id_r"]]
    pool["label"] = (pool["id_l"].map(entity) == pool["id_r"].map(entity)).astype(int)
    true, after = score(stem.with_suffix(".scored.csv"), truth=pool), project.score()
    assert after.margin < before.margin
    for key in ("precision", "recall", "f1"):
        assert after.measure(key).low <= true.measure(key).value <= after.measure(key).high

    first, second = project.label_imports()
    assert (sum(first.standing.values()), sum(second.standing.values())) == (0, 10)
    project.withdraw_import(second.id)
    assert sum(project.label_imports()[0].standing.values()) == 3
