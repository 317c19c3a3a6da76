"""From a core to a product: bitstreams for boards, an emulated board, and files for an SoC."""
