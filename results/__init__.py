"""Shipped records and the papers' published figures."""
