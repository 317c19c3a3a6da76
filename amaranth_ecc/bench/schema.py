"""The tables of the store. A change here needs a migration, and its name in ``REVISION``."""

import sqlalchemy as sa

from amaranth_ecc.bench.metrics import METRICS

REVISION = "0001"
metadata = sa.MetaData()

_NAMES = ["origin", "design", "kind", "curve", "device", "category", "modulus", "status", "netlist_hash"]
_BOARD = ["current", "kind", "curve", "device", "category", "status"]
_COUNTS = {"luts", "ffs", "dsps", "brams", "slices", "area", "cycles"}

# What is filtered and sorted on. It is kept apart from the documents so that a scan reads few pages.
records = sa.Table(
    "records",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("current", sa.Boolean, nullable=False),  # The last of its origin, design, curve and device.
    sa.Column("measured_at", sa.DateTime, nullable=False),
    sa.Column("bits", sa.Integer, nullable=False),
    *(sa.Column(name, sa.String, nullable=False) for name in _NAMES),
    *(sa.Column(name, sa.Integer if name in _COUNTS else sa.Float) for name in METRICS),
    sa.Column("fmax_low_mhz", sa.Float),  # The spread over seeds.
    sa.Column("fmax_high_mhz", sa.Float),
    # With these figures in it, a leaderboard's front and leaders come from the index alone.
    sa.Index("by_board", *_BOARD, "area_time", "area", "time_us", "throughput"),
    sa.Index("by_design", "design", "curve", "device", "origin"),
    sqlite_autoincrement=True,  # A number is never reused, so readers can ask for what is new.
)

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("number", sa.Integer, sa.ForeignKey("records.number", ondelete="CASCADE"), primary_key=True),
    sa.Column("json", sa.Text, nullable=False),
)

# The server's queue. The source comes last, so that reading the other columns does not page through it.
_SUBMITTED = ["state", "design", "kind", "curve", "device", "language", "digest"]
submissions = sa.Table(
    "submissions",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("submitted_at", sa.DateTime, nullable=False),
    *(sa.Column(name, sa.String, nullable=False) for name in _SUBMITTED),
    sa.Column("top", sa.String),
    sa.Column("reason", sa.String),
    sa.Column("crashes", sa.Integer, nullable=False),
    sa.Column("progress", sa.JSON, nullable=False),
    sa.Column("results", sa.JSON, nullable=False),
    sa.Column("source", sa.LargeBinary, nullable=False),
)
