from tests.graph.conftest import short_search

__all__ = ["short_search"]
