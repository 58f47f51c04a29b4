"""Text to vectors. `pyrec.encoder` and `pyrec.embedding` are the public names; see docs/encoder.md."""

__all__: list[str] = []
