"""Read graphs from folders and tables, and write their predictions."""
