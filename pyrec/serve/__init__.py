"""A `Recommender` behind HTTP, with a journal, shards and replicas. Its interface is `pyrec serve`."""

__all__: list[str] = []
