"""The amaranth-ecc command."""
