"""Lattice's iCE40-HX8K breakout board."""

from amaranth_boards.ice40_hx8k_b_evn import ICE40HX8KBEVNPlatform

from amaranth_ecc.deploy.board import Board

BOARDS = [Board("hx8k-evn", ICE40HX8KBEVNPlatform)]
