"""The ECPIX-5 with an LFE5UM5G-85F. The first LED's green shows the power-up test."""

from amaranth_boards.ecpix5 import ECPIX585Platform

from amaranth_ecc.deploy.board import Board

BOARDS = [Board("ecpix5-85f", ECPIX585Platform, led=("rgb_led", 0, "g"))]
