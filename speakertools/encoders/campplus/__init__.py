"""CAM++ in 8 bits: reading its weights from any export, and building a faster graph from them."""
