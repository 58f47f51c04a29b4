"""`pyrec build` and `pyrec sync`, and their client of a running service."""

__all__: list[str] = []
