"""Automatic node classification within a time budget. See docs/graph.md."""

from pyrec.graph.model import Model

__all__ = ["Model"]
