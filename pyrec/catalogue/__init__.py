"""`pyrec build`, `sync` and `import`, and their client of a running service."""

__all__: list[str] = []
