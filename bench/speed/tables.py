"""The results as text."""

from collections.abc import Iterator

from bench.helpers.command import mean_median_p99, number, table
from bench.helpers.measure import Record
from bench.speed.study import PHASES
from bench.speed.verdict import default_row

_TIMES = ["Slate", "Update", "Step"]


def workload_line(asked: Record) -> str:
    histories = {"near": "three items near one another", "unrelated": "three unrelated items"}[asked["history"]]
    return (
        f"{asked['items']:,} vectors of {asked['dimension']} dimensions ({asked['source']}); {asked['users']:,} users "
        f"in random order, {asked['steps']} steps each; histories of {histories}"
    )


def _times(row: Record) -> list[str]:
    return [mean_median_p99(row[name.lower()]) for name in _TIMES]


def _name(row: Record) -> str:
    if row["system"] == "pyrec":
        return f"pyrec, {row['setting']}" + " (default)" * row["default"]
    return row["system"] + "".join(f", for {target:.2f}" for target in row["targets"][-1:])


def _yes(truth: bool) -> str:
    return "yes" if truth else "NO"


def sections(results: Record) -> Iterator[str]:
    own, asked = default_row(results), results["workload"]
    yield (
        f"{workload_line(asked)}.\nOne thread. Times are in µs, as mean / median / p99. Recall is against each "
        f"system's own exact best five, on up to {asked['checks']:,} steps."
    )
    yield _steps(results)
    for phase, title in PHASES.items():
        phases = [(row, row["phases"][phase]) for row in (own, *results["peers"]) if "phases" in row]
        rows = [
            [_name(row), f"{part['recall']:.3f}", *_times(part), f"{part['users_timed']:,}"] for row, part in phases
        ]
        yield table(title, ["System", "Recall", *_TIMES, "Users timed"], rows)
    yield table(
        "Adding users",
        ["System", "add_user", "Mean step", "With add_user spread over it"],
        [
            [
                _name(row),
                mean_median_p99(row["add_user"]),
                number(row["step"]["mean"]),
                number(row["step_with_add_user"]),
            ]
            for row in (*results["pyrec"], *(row for row in results["peers"] if row["targets"]))
        ],
    )
    yield table(
        "pyrec at each SIMD level",
        ["Level", *_TIMES, "Same slates"],
        [[row["level"], *_times(row), _yes(row["same_slates"])] for row in results["levels"]],
    )
    yield table(
        "recommend_many and update_many, mean for a user",
        ["Threads", *_TIMES, "Steps a second", "Same slates as single calls"],
        [
            [
                str(row["threads"]),
                *(number(row[name.lower()]) for name in _TIMES),
                f"{1e6 / row['step']:,.0f}",
                _yes(row["same_slates"]),
            ]
            for row in results["batches"]
        ],
    )
    yield _footprints(results)
    yield table("Ratios", ["Measure", "Ratio", "Basis"], map(_ratio, results["ratios"]))


def _steps(results: Record) -> str:
    def line(name: str, row: Record, setting: str) -> list[str]:
        rate, users = f"{row['steps_per_second']:,.0f}", f"{row['users_timed']:,}"
        return [name, f"{row['recall']:.3f}", *_times(row), rate, users, setting]

    own, n_users = default_row(results), results["workload"]["users"]
    rows = [line(_name(row), row, "") for row in results["pyrec"]]
    rows.append(line(f"pyrec, {own['setting']}, greedy", own | own["greedy"], "exploration 0"))
    rows += [line(_name(row), row, row["setting"]) for row in results["peers"]]
    notes = ["pyrec is timed with its default exploration, and its recall is that of greedy slates."]
    if any(row["users_timed"] < n_users for row in results["peers"]):
        notes.append(f"A row with fewer than {n_users:,} users was timed on that sample, which warms its cache.")
    return table("All steps", ["System", "Recall", *_TIMES, "Steps a second", "Users timed", "Setting"], rows, *notes)


def _footprints(results: Record) -> str:
    rows = [
        [
            row["system"],
            f"{row['bytes_an_item']:,.0f}",
            f"{row['file_bytes_an_item']:,.0f}",
            f"{row['build_seconds']:.1f}",
            f"{row['build_cpu_seconds']:.1f}",
            f"{row['load_seconds']:.3f}",
            row["setting"],
        ]
        for row in results["footprints"]
    ]
    return table(
        "Memory, building and loading",
        ["System", "Resident bytes an item", "In the file", "Build, s", "CPU s", "Load, s", "Index"],
        rows,
        f"Memory is as loaded; pyrec as built holds {results['footprints'][0]['bytes_an_item_as_built']:,.0f} bytes "
        f"an item. A peer's figure leaves out the {4 * results['workload']['dimension']:,} that its update reads.",
    )


def _ratio(row: Record) -> list[str]:
    return [row["measure"], f"{row['ratio']:.2f}", row["basis"]]
