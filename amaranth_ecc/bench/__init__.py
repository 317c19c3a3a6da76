"""The correctness gate, measuring and the store of records."""
