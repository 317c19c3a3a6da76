"""Arithmetic units for GF(2^m)."""
