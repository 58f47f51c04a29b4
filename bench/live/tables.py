"""The results as text."""

from collections.abc import Iterator

from bench.helpers.command import mean_median_p99, table
from bench.helpers.measure import (
    Record,
)


def sections(results: Record) -> Iterator[str]:
    turnovers = results["turnovers"]
    first, last = turnovers[1], turnovers[-1]
    yield table(
        f"A window of {results['window']:,} items ({results['source']}), with {results['users']:,} users",
        ["Turnovers", "Recall, fresh build", "Live, new users", "Live, standing users", "Resident MB", "Step, µs"],
        [
            [
                str(row["turnover"]),
                *(f"{row[f'recall_{kind}']:.3f}" for kind in ("fresh", "live", "standing")),
                f"{row['resident_bytes'] / 1e6:.1f}",
                mean_median_p99(row["step"]) if "step" in row else "",
            ]
            for row in turnovers
        ],
        "Times are mean / median / p99. At the start the users have taken no steps, and so hold less memory.",
        f"At the end, recall is {last['recall_live'] - last['recall_fresh']:+.3f} from a fresh build's.",
        f"Memory at the end is {last['resident_bytes'] / first['resident_bytes']:.3f} times that after one turnover.",
    )
    rates = ("inserts_per_second", "replacements_per_second")
    own = [f"{len(turnovers[1:]) / sum(1 / row[rate] for row in turnovers[1:]):,.0f}" for rate in rates]
    yield table(
        "Items a second, on one thread",
        ["System", "Inserts", "Replacements"],
        [
            ["pyrec", *own],
            *(
                [f"hnswlib, M {row['M']}, ef_construction {row['ef_construction']}", *(f"{row[r]:,.0f}" for r in rates)]
                for row in results["hnswlib"]
            ),
        ],
        "A replacement is a removal and an insert; hnswlib does it with replace_deleted, on at most one turnover.",
        "pyrec inserts into the full window; hnswlib's inserts are the last tenth of filling it.",
    )
    yield table(
        "Slates with a filter, after the last turnover",
        ["Filter", "Items that pass", "Recall", "Slate, µs"],
        [
            [row["filter"], f"{row['passing']:,}", f"{row['recall']:.3f}", mean_median_p99(row["slate"])]
            for row in results["filters"]
        ],
    )
