"""The first tables."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, Text

revision = "0001"
down_revision = None


def _item_key() -> tuple[Column[str], Column[int]]:
    return Column("run_id", Text, primary_key=True), Column("position", Integer, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "runs",
        Column("number", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("name", Text, nullable=False, index=True),
        Column("whole_suite", Boolean, nullable=False),
        Column("snapshot", Text, nullable=False),
        Column("stopped", Text),
    )
    op.create_table("texts", Column("digest", Text, primary_key=True), Column("body", Text, nullable=False))
    op.create_table(
        "items",
        *_item_key(),
        Column("case_id", Text, nullable=False),
        Column("case_key", Text, nullable=False),
        Column("case_group", Text),
        Column("slices", Text, nullable=False),
        Column("case_digest", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("overall", Double),
        Column("passed", Boolean),
    )
    op.create_table("answers", *_item_key(), Column("body", Text, nullable=False))
    op.create_table(
        "verdicts",
        *_item_key(),
        Column("name", Text, primary_key=True),
        Column("status", Text, nullable=False),
        Column("score", Double),
        Column("call_key", Text),
        Column("explanation", Text, nullable=False),
        Column("evidence", Text),
    )
    op.create_table(
        "calls",
        Column("number", Integer, primary_key=True),
        Column("run_id", Text, nullable=False),
        Column("position", Integer, nullable=False),
        Column("role", Text, nullable=False),
        Column("model", Text, nullable=False),
        Column("key", Text, index=True),
        Column("problem", Text),
        Column("input_tokens", Integer, nullable=False),
        Column("output_tokens", Integer, nullable=False),
        Column("cost_usd", Double),
        Column("system_digest", Text, nullable=False),
        Column("reply", Text, nullable=False),
        Column("prompt", Text, nullable=False),
    )
    op.create_index("ix_calls_item", "calls", ["run_id", "position"])
    op.create_table(
        "pages",
        Column("key", Text, primary_key=True),
        Column("read_at", Double, nullable=False),
        Column("problem", Text),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "labels",
        Column("key", Text, primary_key=True),
        Column("answer_key", Text, nullable=False, index=True),
        Column("dimension", Text, nullable=False),
        Column("rater", Text, nullable=False),
        Column("score", Double),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "queue",
        Column("answers_id", Text, primary_key=True),
        Column("position", Integer, primary_key=True, autoincrement=False),
        Column("reason", Text, nullable=False),
        Column("turn", Integer, nullable=False),
        Column("answer_key", Text, nullable=False),
        Column("in_suite", Text, nullable=False),
        Column("held_by", Text),
        Column("held_at", Double),
    )
    op.create_table(
        "standing",
        Column("number", Integer, primary_key=True),
        Column("scoring", Text, nullable=False, index=True),
        Column("kind", Text, nullable=False),
        Column("created_at", Text, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_table(
        "batches",
        Column("mark", Text, primary_key=True),
        Column("model", Text, nullable=False),
        Column("provider_id", Text),
        Column("size", Integer, nullable=False),
        Column("begun_at", Double, nullable=False),
        Column("ended", Boolean, nullable=False),
    )
    op.create_table(
        "batched", Column("key", Text, primary_key=True), Column("mark", Text, nullable=False), Column("result", Text)
    )
