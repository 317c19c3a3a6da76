"""The ULX3S, with each of its four ECP5 devices."""

from amaranth_boards import ulx3s

from amaranth_ecc.deploy.board import Board

BOARDS = [
    Board("ulx3s-12f", ulx3s.ULX3S_12F_Platform),
    Board("ulx3s-25f", ulx3s.ULX3S_25F_Platform),
    Board("ulx3s-45f", ulx3s.ULX3S_45F_Platform),
    Board("ulx3s-85f", ulx3s.ULX3S_85F_Platform),
]
