"""A `Recommender` behind HTTP, with a journal and shards. Its interface is `pyrec serve`; see docs/serve.md."""

__all__: list[str] = []
