"""Rounds and imports of labels get tables, and sources can grow."""

from collections import Counter

import pyarrow as pa
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("projects", sa.Column("growth", sa.JSON(), nullable=False, server_default="[]"))
    _rounds()
    _imports()


def _project_id() -> sa.Column[int]:
    return sa.Column(
        "project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False
    )


def _rounds() -> None:
    rounds = op.create_table(
        "rounds",
        _project_id(),
        sa.Column("number", sa.Integer(), autoincrement=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("project_id", "number"),
    )
    draws = "SELECT project_id, name, data FROM parts, part_data WHERE part_id = id AND name LIKE 'draws/%'"
    sizes: Counter[tuple[int, int]] = Counter()
    for project, name, data in op.get_bind().execute(sa.text(draws)):
        sizes[project, int(name.removeprefix("draws/"))] += len(pa.ipc.open_stream(data).read_all())
    op.bulk_insert(rounds, [{"project_id": p, "number": n, "size": size} for (p, n), size in sizes.items()])


def _imports() -> None:
    op.create_table(
        "imports",
        sa.Column("id", sa.Integer(), primary_key=True),
        _project_id(),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("origin", "actor", "state")),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("batches_done", "added", "retired")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_imports_project_id", "imports", ["project_id"])
    op.add_column("judgements", sa.Column("import_id", sa.Integer()))
    where = sa.text("import_id IS NOT NULL")
    op.create_index(
        "ix_judgements_import",
        "judgements",
        ["import_id", "standing"],
        sqlite_where=where,
        postgresql_where=where,
    )
    # The labels of one file were all stored with one time, which tells the earlier imports apart.
    imported = "kind = 'import' AND reviewer_id = (SELECT id FROM users WHERE name = '(imported)')"
    op.execute(f"""
        INSERT INTO imports (project_id, origin, actor, state, made_at, batches_done, added, retired)
        SELECT project_id, 'an earlier import', '(unknown)', 'saved', made_at, 0, count(*), 0
        FROM judgements WHERE {imported} GROUP BY project_id, made_at ORDER BY min(id)""")
    op.execute(f"""
        UPDATE judgements AS j SET
        import_id = (SELECT id FROM imports WHERE project_id = j.project_id AND made_at = j.made_at),
        replaced_id = (SELECT max(id) FROM judgements WHERE pair_id = j.pair_id AND id < j.id AND {imported})
        WHERE {imported}""")
