"""Drivers for simulated and real processors."""
