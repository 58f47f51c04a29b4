"""What `Recommender` prepares for the extension: arrays, and the first draft of the graph."""

__all__: list[str] = []
