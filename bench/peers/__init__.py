"""The libraries that pyrec is compared with."""

from bench.peers.base import OVERFETCH, PLAIN, PUSH, SUM, Peer, Rules, Setting
from bench.peers.exact import Exact
from bench.peers.faiss import FaissHnsw, FaissIvf
from bench.peers.hnswlib import Hnswlib
from bench.peers.usearch import Usearch
from bench.peers.vowpal import VowpalWabbit

__all__ = ["OVERFETCH", "PEERS", "PLAIN", "PUSH", "SUM", "Exact", "Hnswlib", "Peer", "Rules", "Setting", "VowpalWabbit"]


PEERS: dict[str, type[Peer]] = {
    "hnswlib": Hnswlib,
    "faiss-hnsw": FaissHnsw,
    "faiss-ivf": FaissIvf,
    "usearch": Usearch,
    "vw": VowpalWabbit,
    "numpy": Exact,
}
