"""The libraries that pyrec is compared with."""

from bench.peers.base import OVERFETCH, Peer, Setting
from bench.peers.exact import Exact
from bench.peers.faiss import FaissHnsw, FaissIvf
from bench.peers.hnswlib import Hnswlib
from bench.peers.usearch import Usearch
from bench.peers.vowpal import VowpalWabbit

__all__ = ["OVERFETCH", "PEERS", "Exact", "Hnswlib", "Peer", "Setting", "VowpalWabbit"]


PEERS: dict[str, type[Peer]] = {
    "hnswlib": Hnswlib,
    "faiss-hnsw": FaissHnsw,
    "faiss-ivf": FaissIvf,
    "usearch": Usearch,
    "vw": VowpalWabbit,
    "numpy": Exact,
}
