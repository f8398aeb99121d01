"""Work that is handed to workers, and who holds it."""

from alembic import op
from sqlalchemy import Column, Double, Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "orders",
        Column("number", Integer, primary_key=True),
        Column("run_ids", Text, nullable=False),
        Column("release", Text, nullable=False),
        Column("brief", Text, nullable=False),
        Column("budget", Double),
        Column("spent_before", Double, nullable=False),
        Column("state", Text, nullable=False),
    )
    op.create_table(
        "chunks",
        Column("number", Integer, primary_key=True),
        Column("order_number", Integer, nullable=False),
        Column("round", Integer, nullable=False),
        Column("run_id", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("positions", Text, nullable=False),
        Column("size", Integer, nullable=False),
        Column("shift_number", Integer),
        Column("deaths", Integer, nullable=False),
        Column("suspect", Integer),
    )
    op.create_index("ix_chunks_next", "chunks", ["order_number", "run_id", "number"])
    op.create_index("ix_chunks_shift_number", "chunks", ["shift_number"])
    op.create_table(
        "shifts",
        Column("number", Integer, primary_key=True),
        Column("order_number", Integer, nullable=False),
        Column("worker", Text, nullable=False),
        Column("seen_at", Double, nullable=False),
        Column("state", Text, nullable=False),
        Column("problems", Text),
        Column("cost_usd", Double),
        Column("spent", Double, nullable=False),
        Column("set_aside", Double, nullable=False),
    )
    op.create_index("ix_shifts_order_number", "shifts", ["order_number"])
    op.create_index("ix_shifts_state", "shifts", ["state"])
    op.create_table("asking", Column("key", Text, primary_key=True), Column("shift_number", Integer, nullable=False))
