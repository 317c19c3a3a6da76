"""Field arithmetic in gateware."""
