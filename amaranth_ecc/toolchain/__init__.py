"""Yosys, nextpnr, devices and the build cache."""
