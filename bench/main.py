"""Time Brasa's examples beside the peers, check every answer, and print Markdown tables."""
import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

import report
import workloads
from peers import PEERS, Peers
from programs import VARIANTS, Programs, example
from timing import CORES, ROOT, Failure, Timer, remove

TINY_FACTOR = 10  # runs of a few milliseconds are noisy, and cheap to repeat


def parse_arguments():
    def path(text):
        return Path(text).expanduser().resolve()

    names = [*workloads.INPUTS, "rebuild"]
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("-w", "--workloads", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    add("-p", "--peers", nargs="*", choices=PEERS, default=list(PEERS), metavar="NAME",
        help=", ".join(PEERS) + "; with no names, Brasa runs alone")
    add("-b", "--brasa", nargs="+", choices=VARIANTS, default=list(VARIANTS), metavar="NAME", help=", ".join(VARIANTS))
    add("--seeds", nargs="+", type=int, default=[1], metavar="SEED", help="default 1")
    add("--scale", type=float, default=1.0, help="size of the data; default 1")
    add("--runs", type=int, default=3, help="counted runs of Brasa and of each peer; default 3")
    add("--cold-runs", type=int, default=1, help="extra processes of a peer that do one run each; default 1")
    add("--limit", type=int, default=300, help="seconds allowed for each run; default 300")
    add("--data", type=path, help="existing output of gen.py, for the first seed and this scale")
    add("--memory-dir", type=path, default="/dev/shm", help="memory-backed directory for output; default /dev/shm")
    add("--no-synced", action="store_true", help="skip the runs that write to disk")
    add("--log", type=path, help="file to append JSON lines to")
    args = parser.parse_args()
    if min(args.runs, args.limit, args.scale) <= 0 or min(args.cold_runs, *args.seeds) < 0:
        parser.error("--runs, --limit and --scale must be positive, --cold-runs and --seeds not negative")
    args.cache, args.peers_env = path(os.environ["BENCH_CACHE"]), path(os.environ["PEERS_ENV"])
    args.jobs = [w for w in workloads.INPUTS if w in args.workloads]
    if args.data and (missing := {n for w in args.jobs for n in workloads.INPUTS[w] if not workloads.parts(args.data / n)}):
        parser.error(f"{args.data} lacks {', '.join(sorted(missing))}")
    if file_system(args.memory_dir) not in ("tmpfs", "ramfs"):
        parser.error(f"{args.memory_dir} is not a memory-backed directory")
    return args


def output_of(*command):
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60).stdout.strip()


def file_system(directory):
    return output_of("df", "--output=fstype", directory).rpartition("\n")[2]


def setting():
    """The machine and the versions, for the head of the report and for the log."""
    cpu = next((line.split(":")[1].strip() for line in open("/proc/cpuinfo") if line.startswith("model name")), "unknown CPU")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = {d.name.lower(): d.version for d in metadata.distributions()}
    return ", ".join([
        cpu, f"{len(os.sched_getaffinity(0))} cores", f"{memory:.0f} GiB", output_of("go", "env", "GOVERSION"),
        *(f"{name} {versions[name]}" for name in ("pyspark", "duckdb", "polars") if name in versions),
        *(f"{name}={value}" for name, value in os.environ.items() if name in ("BRASA_MEMORY", "BRASA_WORKERS", "GOAMD64"))])


def check(results, known):
    """Mark the results of one workload against the recorded answer, or else the one most of them give."""
    answered = [r for r in results if "answer" in r]

    def support(result):
        """Peers outvote Brasa, whose variants share one engine."""
        same = [r for r in answered if workloads.agree(r["answer"], result["answer"])]
        return sum(r["engine"] in PEERS for r in same), len(same)

    confirmed = known or any(r["engine"] in PEERS for r in answered) and len(answered) > 1
    for r in answered:
        if not workloads.agree(r["answer"], known or max(answered, key=support)["answer"]):
            r["check"] = "WRONG"
        else:
            r["check"] = "ok" if confirmed else "unchecked"


def attempt(label, measure, *arguments):
    print(f"{label}: ", end="", file=sys.stderr, flush=True)
    try:
        result = measure(*arguments)
    except Failure as error:
        print(f"failed\n{error}", file=sys.stderr)
        return {"check": "FAILED", "error": str(error)}
    print(f"{report.seconds(result)} s", file=sys.stderr)
    return result


class Benchmark:
    def __init__(self, args, timer):
        self.args, self.timer = args, timer
        self.programs, self.peers = Programs(timer), Peers(timer, args.peers_env, args.cache)
        self.context = {"started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), "setting": setting(),
                        "commit": output_of("git", "describe", "--always", "--dirty") if (ROOT / ".git").exists() else ""}
        self.passed = True

    def run(self):
        args = self.args
        print(f"{self.context['setting']}. Best of {args.runs} runs; a ratio above 1 means that Brasa is faster.")
        for seed in args.seeds if args.jobs else []:
            data = self.data(seed)
            results = [r for workload in args.jobs for r in self.workload(workload, seed, data)]
            print(f"\n## Seed {seed}, scale {args.scale:g}")
            report.comparison(results)
            sys.stdout.flush()
        if "rebuild" in args.workloads:
            results = self.record([
                attempt(f"rebuild {name}", self.programs.rebuild, name, args.runs) | {"workload": "rebuild", "example": name}
                for name in dict.fromkeys(map(example, args.jobs or workloads.INPUTS))])
            print("\n## Builds")
            report.rebuilds(results)

    def data(self, seed):
        if self.args.data and seed == self.args.seeds[0]:
            return self.args.data
        data = self.args.cache / f"data-seed{seed}-scale{self.args.scale:g}"
        if not all(workloads.parts(data / name) for names in workloads.INPUTS.values() for name in names):
            remove(data)
            print(f"writing {data}", file=sys.stderr)
            partial = self.timer.disk / "data"
            self.timer.prepare([sys.executable, ROOT / "bench/gen.py", partial, f"--seed={seed}", f"--scale={self.args.scale}"])
            partial.rename(data)
            os.sync()  # or writeback would compete with the first measurements
        return data

    def workload(self, workload, seed, data):
        args = self.args
        engines = [name for name, variant in VARIANTS.items() if name in args.brasa and workload in variant.workloads]
        if "brasa-synced" in engines and (seed != args.seeds[0] or args.no_synced):
            engines.remove("brasa-synced")
        engines += [peer for peer in PEERS if peer in args.peers and workload in PEERS[peer]]

        results = []
        for engine in engines:
            workloads.fill_page_cache(workload, data)
            result = attempt(f"seed {seed}, {workload}, {engine}", self.measure, engine, workload, data)
            results.append(result | {"workload": workload, "engine": engine, "seed": seed, "scale": args.scale})
        check(results, workloads.known_answer(workload, seed, args.scale))
        return self.record(results)

    def measure(self, engine, workload, data):
        runs, cold_runs = self.args.runs, self.args.cold_runs
        if workload == "tiny":
            runs *= TINY_FACTOR
            if not engine.startswith("spark"):  # the cold time is the headline here
                cold_runs = runs
        if engine in PEERS:
            return self.peers.measure(engine, workload, data, runs, cold_runs)
        result = self.programs.measure(engine, workload, data, runs)
        if engine == "brasa-synced":
            result["file_system"] = file_system(self.timer.disk)
        return result

    def record(self, results):
        self.passed &= all(map(report.passed, results))
        if self.args.log:
            with open(self.args.log, "a") as log:
                log.writelines(json.dumps(self.context | r) + "\n" for r in results)
        return results


def main():
    args = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # unwind, so that scratch files are removed
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    # Every process inherits this, so a larger machine gives Brasa no more cores than the peers use.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    args.cache.mkdir(parents=True, exist_ok=True)
    if args.log:
        args.log.parent.mkdir(parents=True, exist_ok=True)
    with (tempfile.TemporaryDirectory(prefix="scratch-", dir=args.cache) as disk,
          tempfile.TemporaryDirectory(prefix="brasa-bench-", dir=args.memory_dir) as memory):
        try:
            benchmark = Benchmark(args, Timer(Path(disk), Path(memory), args.limit))
            benchmark.run()
        except (Failure, subprocess.SubprocessError, OSError) as error:
            sys.exit(f"bench/run: {error}")
    sys.exit(0 if benchmark.passed else 1)


if __name__ == "__main__":
    main()
