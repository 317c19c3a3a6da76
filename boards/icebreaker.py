"""The iCEBreaker: an iCE40UP5K. The green LED shows the power-up test."""

from amaranth_boards.icebreaker import ICEBreakerPlatform

from amaranth_ecc.deploy.board import Board

BOARDS = [Board("icebreaker", ICEBreakerPlatform, led=("led_g", 0), pll_pad=True)]
