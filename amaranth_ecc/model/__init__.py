"""Fields, curves and reference arithmetic in plain integers."""
