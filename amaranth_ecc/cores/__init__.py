"""Curve processors."""
