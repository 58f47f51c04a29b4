"""The libraries that pyrec is compared with."""

from bench.peers.base import PLAIN, PUSH, SUM, Peer, Rules, Setting
from bench.peers.exact import Exact
from bench.peers.faiss import FaissHnsw
from bench.peers.hnswlib import Hnswlib
from bench.peers.symqg import Symqg

__all__ = ["PEERS", "PLAIN", "PUSH", "SUM", "Exact", "Hnswlib", "Peer", "Rules", "Setting"]


PEERS: dict[str, type[Peer]] = {"symqg": Symqg, "faiss-hnsw": FaissHnsw, "hnswlib": Hnswlib, "numpy": Exact}
