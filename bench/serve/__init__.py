"""The benchmark of the HTTP service."""
