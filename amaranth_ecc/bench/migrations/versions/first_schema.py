"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    counts = ["luts", "ffs", "dsps", "brams", "slices", "area", "cycles"]
    figures = ["fmax_mhz", "interval", "time_us", "area_time", "cell_seconds", "adp", "pi", "pi_defined"]
    figures += ["throughput", "throughput_per_area", "fmax_low_mhz", "fmax_high_mhz"]
    names = ["origin", "design", "kind", "curve", "device", "category", "modulus", "status", "netlist_hash"]
    op.create_table(
        "records",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("current", sa.Boolean, nullable=False),
        sa.Column("measured_at", sa.DateTime, nullable=False),
        sa.Column("bits", sa.Integer, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in names),
        *(sa.Column(name, sa.Integer) for name in counts),
        *(sa.Column(name, sa.Float) for name in figures),
        sqlite_autoincrement=True,
    )
    board = ["current", "kind", "curve", "device", "category", "status"]
    op.create_index("by_board", "records", [*board, "area_time", "area", "time_us", "throughput"])
    op.create_index("by_design", "records", ["design", "curve", "device", "origin"])
    op.create_table(
        "documents",
        sa.Column(
            "number", sa.Integer, sa.ForeignKey("records.number", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("json", sa.Text, nullable=False),
    )
    submitted = ["state", "design", "kind", "curve", "device", "language", "digest"]
    op.create_table(
        "submissions",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("submitted_at", sa.DateTime, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in submitted),
        sa.Column("top", sa.String),
        sa.Column("reason", sa.String),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("progress", sa.JSON, nullable=False),
        sa.Column("results", sa.JSON, nullable=False),
        sa.Column("source", sa.LargeBinary, nullable=False),
    )
