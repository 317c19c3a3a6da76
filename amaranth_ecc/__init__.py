"""Elliptic-curve hardware for open FPGA toolchains."""

from time import time

IMPORTED_AT = time()  # A source file newer than this may not be the code that is running.
