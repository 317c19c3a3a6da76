"""Compiled simulation."""
