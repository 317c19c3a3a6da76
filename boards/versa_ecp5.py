"""Lattice's ECP5 Versa board: an LFE5UM-45F."""

from amaranth_boards.versa_ecp5 import VersaECP5Platform

from amaranth_ecc.deploy.board import Board

BOARDS = [Board("versa-ecp5", VersaECP5Platform)]
