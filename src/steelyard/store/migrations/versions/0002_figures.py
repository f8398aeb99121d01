"""Figures that are worked out once for a run, and the time at which it was last worked on."""

from alembic import op
from sqlalchemy import Column, Double, Integer, LargeBinary, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", Column("active_at", Double))
    op.create_index("ix_items_status", "items", ["run_id", "status"])
    op.create_table(
        "figures",
        Column("run_id", Text, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("stamp", Text, nullable=False),
        Column("body", LargeBinary, nullable=False),
    )
    op.create_table(
        "means",
        Column("run_id", Text, primary_key=True),
        Column("kind", Text, primary_key=True),
        Column("measure", Text, primary_key=True),
        Column("mean", Double, nullable=False),
        Column("low", Double, nullable=False),
        Column("high", Double, nullable=False),
        Column("n", Integer, nullable=False),
        Column("scale_low", Integer, nullable=False),
        Column("scale_high", Integer, nullable=False),
    )
