"""Rounds and imports get tables, records are updated, labels are rechecked, and matchers can be trained."""

from collections import Counter

import pyarrow as pa
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("projects", sa.Column("growth", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("projects", sa.Column("record_sample", sa.JSON()))
    op.add_column("projects", sa.Column("recipe", sa.String()))
    _rounds()
    _imports()
    _rechecks()
    _record_draws()
    _training()
    _flag("matchers", "main")
    _updates()
    _erasing()
    _accounts()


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
    _index_where("ix_judgements_import", "judgements", ["import_id", "standing"], "import_id IS NOT NULL")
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


def _index_where(name: str, table: str, columns: list[str], condition: str, unique: bool = False) -> None:
    where = sa.text(condition)
    op.create_index(name, table, columns, unique=unique, sqlite_where=where, postgresql_where=where)


def _flag(table: str, name: str) -> None:
    op.add_column(table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))


def _rechecks() -> None:
    for name in ("rechecks", "agreeing", "dissenting", "recheck_due"):
        op.add_column("pairs", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    _index_where("ix_pairs_rechecks", "pairs", ["project_id", "id"], "recheck_due > 0")
    op.execute("""
        UPDATE pairs AS p SET agreeing = (
            SELECT count(*) FROM judgements j
            WHERE pair_id = p.id AND standing AND kind != 'check' AND answer != 'unsure' AND NOT EXISTS (
                SELECT 1 FROM set_aside WHERE project_id = p.project_id AND user_id = j.reviewer_id))
        WHERE label >= 0 AND NOT known""")
    op.add_column("judgements", sa.Column("recheck_task_id", sa.Integer()))
    op.drop_index("ix_judgements_one_vote", "judgements")
    is_vote = "standing AND kind NOT IN ('ruling', 'correction', 'recheck')"
    _index_where("ix_judgements_one_vote", "judgements", ["pair_id", "reviewer_id"], is_vote, unique=True)
    with op.batch_alter_table("tasks", table_kwargs={"sqlite_autoincrement": True}) as tasks:
        tasks.drop_constraint("uq_tasks_pair_id_reviewer_id")
    op.add_column("tasks", sa.Column("draft", sa.String()))
    op.create_index("ix_tasks_pair_id_reviewer_id", "tasks", ["pair_id", "reviewer_id"])
    _index_where("ix_tasks_one_each", "tasks", ["pair_id", "reviewer_id"], "kind != 'recheck'", unique=True)


def _record_draws() -> None:
    op.add_column("record_tasks", sa.Column("pool_size", sa.Integer()))
    op.drop_index("ix_record_tasks_project_id_reviewer_id", "record_tasks")
    columns = ["project_id", "reviewer_id", "state", "changed_at"]
    op.create_index(f"ix_record_tasks_{'_'.join(columns)}", "record_tasks", columns)
    for side in ("left_record", "right_record"):
        op.create_index(f"ix_pairs_{side}_project_id", "pairs", [side, "project_id"])
    _index_where("ix_judgements_record_task", "judgements", ["record_task_id"], "record_task_id IS NOT NULL")
    _flag("pairs", "hand_picked")
    op.execute("""
        UPDATE pairs AS p SET hand_picked = EXISTS (
            SELECT 1 FROM judgements j LEFT JOIN record_tasks t ON t.id = j.record_task_id
            WHERE j.id = (SELECT min(id) FROM judgements WHERE pair_id = p.id)
            AND (j.kind NOT IN ('review', 'record') OR t.matcher IS NOT NULL))""")


def _training() -> None:
    op.add_column("matchers", sa.Column("trained_on", sa.String()))
    _flag("matchers", "after_labels")
    op.execute("""
        UPDATE matchers AS m SET after_labels = EXISTS (
            SELECT 1 FROM events e WHERE project_id = m.project_id AND action = 'matcher added'
            AND detail = m.name
            AND made_at > (SELECT min(made_at) FROM judgements WHERE project_id = m.project_id))""")
    _flag("pairs", "train")
    # The pairs of one record review stay together. Rows and tasks were made in a random order.
    op.execute("""
        UPDATE pairs AS p
        SET train = 0 = coalesce(
            (SELECT min(record_task_id) FROM judgements WHERE pair_id = p.id), id) % 2""")


def _erasing() -> None:
    for table in ("uploads", "jobs"):
        with op.batch_alter_table(table) as batch:
            batch.add_column(sa.Column("project_id", sa.Integer()))
            batch.create_foreign_key(
                f"fk_{table}_project_id", "projects", ["project_id"], ["id"], ondelete="CASCADE"
            )
    if op.get_bind().dialect.name != "postgresql":
        return
    # The planner's statistics hold sample values, out of an erasure's reach. Setting a type drops them.
    texts = {
        "judgements": "comment",
        "tasks": "draft",
        "jobs": "step",
        "uploads": "data",
        "part_data": "data",
    }
    for table, column in texts.items():
        kind = "bytea" if column == "data" else "varchar"
        op.execute(f"ALTER TABLE {table} ALTER {column} TYPE {kind}, ALTER {column} SET STATISTICS 0")


def _updates() -> None:
    counts = ("new", "changed", "gone", "numbered", "pool_size")
    op.create_table(
        "updates",
        sa.Column("id", sa.Integer(), primary_key=True),
        _project_id(),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in counts),
        sa.Column("figures", sa.JSON(), nullable=False),
    )


def _accounts() -> None:
    op.add_column("users", sa.Column("identity", sa.String()))
    op.create_index("ix_users_identity", "users", ["identity"], unique=True)
    # An account's events go to the projects that it belonged to at the time. A project's maker and the
    # first coordinator joined without a line in the log.
    op.execute("""
        CREATE TEMPORARY TABLE moved AS
        SELECT e.id, p.project_id, e.made_at, e.actor, e.action, e.detail FROM events e
        JOIN users u ON u.name = CASE WHEN e.action LIKE 'API%' OR e.action = 'account reset'
            THEN e.detail ELSE e.actor END
        JOIN events p ON p.action = 'project created' AND p.id < e.id
        WHERE e.project_id IS NULL AND coalesce(
            (SELECT m.action = 'member added' FROM events m WHERE m.project_id = p.project_id AND m.id < e.id
                AND (m.action = 'project deleted' OR m.action = 'member removed' AND m.detail = u.name
                OR m.action = 'member added'
                AND m.detail IN (u.name || ' as reviewer', u.name || ' as coordinator'))
                ORDER BY m.id DESC LIMIT 1),
            p.actor = u.name OR u.owner AND EXISTS (
                SELECT 1 FROM members WHERE project_id = p.project_id AND user_id = u.id))""")
    columns = "project_id, made_at, actor, action, detail"
    op.execute(f"INSERT INTO events ({columns}) SELECT {columns} FROM moved ORDER BY id")
    op.execute("DELETE FROM events WHERE id IN (SELECT id FROM moved)")
    op.execute("DROP TABLE moved")
