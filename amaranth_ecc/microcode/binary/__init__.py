"""Programs over GF(2^m), and their compiler. No HDL."""
