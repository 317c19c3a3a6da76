"""The microcoded prime-field processor, of which every GF(p) core is a configuration."""
