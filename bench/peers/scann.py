"""ScaNN (Guo et al. 2020): a tree over 4-bit codes, whose best results are scored again with 8 bits."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from bench.measure import Record
from bench.peers.base import OVERFETCH, Peer, Setting
from bench.workload import SLATE, Vectors


class Scann(Peer):
    name, module, package = "ScaNN", "scann", "scann"
    breadth_name, usual_breadth = "leaves", 16

    @classmethod
    def recipes(cls, n_items: int, dimension: int) -> list[Record]:
        return [{"leaves_in_all": round(2 * n_items**0.5), "dimensions_per_block": block} for block in (4, 2)]

    @classmethod
    def options(cls) -> list[Record]:
        return [{"clicked": OVERFETCH, "reordered": more} for more in (25, 10, 60)]

    @classmethod
    def build(cls, recipe: Record, vectors: Vectors, threads: int) -> Any:
        scann = cls.library()
        builder = scann.scann_ops_pybind.builder(vectors, SLATE, "dot_product")
        builder.set_n_training_threads(threads)
        builder.tree(
            recipe["leaves_in_all"], cls.usual_breadth, len(vectors), min_partition_size=5, quantize_centroids=True
        )
        builder.score_ah(recipe["dimensions_per_block"], anisotropic_quantization_threshold=0.2)
        return builder.reorder(50, quantize=scann.ReorderType.INT8).build()

    @classmethod
    def save(cls, index: Any, path: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "index").mkdir()
            index.serialize(f"{folder}/index", relative_path=True)
            shutil.move(shutil.make_archive(f"{folder}/whole", "tar", f"{folder}/index"), path)

    @classmethod
    def load(cls, path: Path, dimension: int) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            shutil.unpack_archive(path, folder, "tar")
            return cls.library().scann_ops_pybind.load_searcher(folder)

    def configure(self, setting: Setting) -> None:
        self.breadth, self.more = setting.breadth, setting.options["reordered"]
        self.share = 1.0 if self.rules.allowed is None else float(self.rules.allowed.mean())

    def recommend(self, user: int) -> list[int]:
        state = self.users[user]
        n = self.n_wanted(state, round(1.5 * (2 * SLATE + len(state.seen)) / self.share))
        return self.first_allowed(
            state, self.index.searcher.search(state.query[0], n, n + self.more, self.breadth)[0].tolist()
        )
