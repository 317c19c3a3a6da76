"""Elliptic-curve hardware for open FPGA toolchains."""
