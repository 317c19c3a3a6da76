"""Ways to reach a processor: registers, Wishbone and UART."""
