"""Arithmetic units for GF(p)."""
