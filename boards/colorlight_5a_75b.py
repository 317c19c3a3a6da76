"""The Colorlight 5A-75B, revision 7.0. Its UART is on J19, on the pins of its only LED and button."""

from amaranth_boards.colorlight_5a75b_r7_0 import Colorlight_5A75B_R70Platform

from amaranth_ecc.deploy.board import Board

BOARDS = [Board("colorlight-5a-75b", Colorlight_5A75B_R70Platform, led=None, max_baud=115_200)]
