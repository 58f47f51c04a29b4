"""Hit rates that others have published, by the stem of each set's file. None was reproduced here."""

from typing import NamedTuple


class Published(NamedTuple):
    method: str
    hit_rates: dict[str, float]
    is_second_hand: bool = False


PUBLISHED = (
    Published("SASRec, as usually reported", {"beauty": 0.061, "sports": 0.035, "ml1m": 0.250}),
    Published("SASRec with a sampled softmax", {"sports": 0.057}),
    Published("HSTU", {"beauty": 0.079, "sports": 0.044, "ml1m": 0.310}),
    Published("eSASRec", {"beauty": 0.093}),
    Published("LRURec", {"ml1m": 0.326}),
    Published("BSARec", {"beauty": 0.101}, is_second_hand=True),
    Published("CM-GNN", {"diginetica": 0.547}, is_second_hand=True),
)
SOURCES = (
    "Published figures are from the READMEs of github.com/blondered/transformer_benchmark and "
    "github.com/yueqirex/LRURec, but for the second-hand ones, which were not checked against their papers."
)
CREDITS = {
    "beauty": "Amazon reviews: McAuley et al. 2015, as prepared for S3-Rec (Zhou et al. 2020)",
    "sports": "Amazon reviews: McAuley et al. 2015, as prepared for S3-Rec (Zhou et al. 2020)",
    "ml1m": "MovieLens 1M: Harper and Konstan 2015, as prepared for LRURec (Yue et al. 2024)",
    "diginetica": "CIKM Cup 2016, as prepared for GCE-GNN (Wang et al. 2020)",
}
