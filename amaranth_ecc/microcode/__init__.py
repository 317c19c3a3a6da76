"""The compiler from point formulas to statically scheduled microcode."""
