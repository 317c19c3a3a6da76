"""The cores over GF(2^m)."""
