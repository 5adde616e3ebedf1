"""Prints results as Markdown tables. A ratio is the peer's time over Brasa's: above 1, Brasa is faster."""
from peers import PEERS
from programs import VARIANTS


def passed(result):
    return result.get("check") not in ("FAILED", "WRONG")


def table(title, header, rows):
    """Print a table whose first column is a name and whose others are figures. An empty one is skipped."""
    if not rows:
        return
    print(f"\n### {title}\n")
    for cells in (header, ["---"] + ["--:"] * (len(header) - 1), *rows):
        print("|", " | ".join(cells), "|")


def seconds(result, key="seconds"):
    value = (result or {}).get(key)
    return "" if value is None else f"{value:.{4 if value < 0.1 else 3}f}"


def megabytes(result):
    return f"{result['peak_rss_mb']:.0f}" if "peak_rss_mb" in result else ""


def ratio(own, peer, key="seconds"):
    """Empty unless both sides ran and neither gave a wrong answer."""
    if not peer or key not in peer or not (passed(own) and passed(peer)):
        return ""
    return f"{peer[key] / own['seconds']:.2f}x"


def against_fastest(own, peers):
    """The ratio to the fastest of some peers, and that peer's name."""
    fastest = min((p for p in peers if ratio(own, p)), key=lambda p: p["seconds"], default=None)
    return f"{ratio(own, fastest)} ({fastest['engine']})" if fastest else ""


def comparison(results):
    """The tables for the results of one seed."""
    find = {(r["workload"], r["engine"]): r for r in results}.get
    peers = [p for p in PEERS if any(r["engine"] == p for r in results)]

    def of(*engines):
        return [r for r in results if r["engine"] in engines]

    def same_workload(own, names):
        return [find((own["workload"], name)) for name in names]

    def figures(r):
        return [r["workload"] + VARIANTS[r["engine"]].label, seconds(r), seconds(r, "median_seconds"), megabytes(r), r["check"]]

    header = ["workload", "best s", "median s", "peak RSS MB", "answer"]
    table("Brasa's whole process against the peers' warm time",
          header + (peers + ["faster of DuckDB, Polars", "fastest peer"] if peers else []),
          [[*figures(r),
            *(ratio(r, peer) for peer in same_workload(r, peers)),
            *(against_fastest(r, same_workload(r, names)) for names in (["duckdb", "polars"], peers) if peers)]
           for r in of("brasa", "brasa-firstday", "brasa-plain")])

    table("Two executors: Brasa's whole process, with the cluster's start-up, against Spark's warm time",
          header + ["spark-rdd-2x"],
          [[*figures(r), ratio(r, find((r["workload"], "spark-rdd-2x")))] for r in of("brasa-2x", "brasa-2x-net")])

    own, duckdb = find(("tiny", "brasa")), find(("tiny", "duckdb"))
    if own and (gain := ratio(own, duckdb, "cold_seconds")):
        table("Start-up", ["workload", "Brasa s", "DuckDB cold s", "ratio"],
              [["tiny", seconds(own), seconds(duckdb, "cold_seconds"), gain]])

    table("Brasa with output synced to disk", header + ["file system"],
          [[*figures(r), r.get("file_system", "")] for r in of("brasa-synced")])

    table("The peers", ["workload, peer", "warm s", "cold s", "peak RSS MB", "load s", "s per iteration", "answer"],
          [[f"{r['workload']}, {r['engine']}", seconds(r), seconds(r, "cold_seconds"), megabytes(r),
            seconds(r, "load_seconds"), seconds(r, "iteration_seconds"), r["check"]] for r in of(*PEERS)])


def rebuilds(results):
    table("`brasa build` after a one-line edit", ["example", "best s", "median s", "unchanged s"],
          [[r["example"], seconds(r) or r["check"], seconds(r, "median_seconds"), seconds(r, "unchanged_seconds")]
           for r in results])
