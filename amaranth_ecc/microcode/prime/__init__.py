"""The compiler and the programs of the prime-field processor."""
