"""Safe writes and optional imports, for every layer. Nothing here imports the rest of pyrec."""

__all__: list[str] = []
