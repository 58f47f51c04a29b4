"""The libraries that pyrec is compared with."""

from bench.helpers.peers.base import PLAIN, PUSH, SUM, Peer, Rules, Setting
from bench.helpers.peers.exact import Exact
from bench.helpers.peers.faiss import FaissHnsw
from bench.helpers.peers.hnswlib import Hnswlib
from bench.helpers.peers.symqg import Symqg

__all__ = ["PEERS", "PLAIN", "PUSH", "SUM", "Exact", "Hnswlib", "Peer", "Rules", "Setting"]


PEERS: dict[str, type[Peer]] = {"symqg": Symqg, "faiss-hnsw": FaissHnsw, "hnswlib": Hnswlib, "numpy": Exact}
