"""How each write changes a partition's state."""
