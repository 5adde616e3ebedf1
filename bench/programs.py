"""Builds and times Brasa's programs."""
import os
import shutil
import time
from typing import NamedTuple

import workloads
from peers import PEERS
from timing import CORES, ROOT, Failure, summary


class Variant(NamedTuple):
    """One way to run Brasa."""
    workloads: list
    label: str = ""
    parent: str = "examples"
    env: dict = {}
    suffix: str = ""


EXECUTORS = {"BRASA_WORKERS": str(CORES)}
VARIANTS = {
    "brasa": Variant(list(workloads.INPUTS)),
    "brasa-firstday": Variant(["wordcount", "sort", "groupby"], ", first day", parent="bench/firstday"),
    "brasa-plain": Variant(["pagerank", "logreg", "kmeans"], ", plain", suffix="-plain"),
    "brasa-synced": Variant([w for w in workloads.WRITERS if w not in workloads.FORMATS]),
    "brasa-2x": Variant(PEERS["spark-rdd-2x"], env=EXECUTORS | {"BRASA_LOCAL_READS": "1"}),
    "brasa-2x-net": Variant(PEERS["spark-rdd-2x"], ", no local reads", env=EXECUTORS | {"BRASA_LOCAL_READS": "0"}),
}


def example(workload):
    return "wordcount" if workload == "tiny" else workloads.computation(workload).removesuffix("-100")


class Programs:
    def __init__(self, timer):
        self.timer, self.binaries = timer, {}
        self.brasa = timer.disk / "brasa"
        timer.prepare(["go", "build", "-o", self.brasa, "./cmd/brasa"], cwd=ROOT)

    def binary(self, package):
        if package not in self.binaries:
            path = self.timer.disk / package.replace("/", "-")
            self.timer.prepare([self.brasa, "build", "-o", path, f"./{package}"], cwd=ROOT)
            self.binaries[package] = path
        return self.binaries[package]

    def measure(self, engine, workload, data, runs):
        """Time whole processes of one of the VARIANTS."""
        variant = VARIANTS[engine]
        out = self.timer.disk / "out" if engine == "brasa-synced" else self.timer.out
        if workload in ("groupby-jsonl", "groupby-parquet"):  # the example reads CSV
            command = [self.binary("bench/formats"), workload.removeprefix("groupby-")]
        else:
            command = [self.binary(f"{variant.parent}/{example(workload)}{variant.suffix}")]
        if workload == "grep":
            command.append(workloads.PATTERN)
        command += [data / name for name in workloads.INPUTS[workload]]
        if workload in workloads.WRITERS:
            command.append(out)
        if engine == "brasa-synced":
            os.sync()  # or the program's own sync may wait for writes that are not its own
        result = summary([self.timer.job(workload, command, out, env=variant.env) for _ in range(runs)])
        if "BRASA_WORKERS" in variant.env:
            del result["peak_rss_mb"]  # it is that of the largest process, and not of all
        return result

    def rebuild(self, name, runs):
        """Time `brasa build` after a one-line edit, in a copy of the checkout."""
        copy = self.timer.disk / "checkout"
        if not copy.exists():
            shutil.copytree(ROOT, copy, symlinks=True, ignore=self.not_source)
        opening = "func main() {"
        main = next((p for p in (copy / "examples" / name).glob("*.go") if opening in p.read_text()), None)
        if not main:
            raise Failure(f"examples/{name} has no func main")
        source = main.read_text()
        command = [self.brasa, "build", "-o", self.timer.disk / "rebuilt", f"./examples/{name}"]
        self.timer.prepare(command, cwd=copy)
        samples = []
        for _ in range(runs):
            # Code that Go's cache has never seen: a changed comment would skip the link.
            main.write_text(source.replace(opening, f"{opening} println({time.time_ns()});"))
            samples.append(self.timer.run(command, cwd=copy)[0])
        return summary(samples) | {"unchanged_seconds": self.timer.run(command, cwd=copy)[0]["seconds"]}

    def not_source(self, directory, names):
        """The cache may be inside the checkout, and must not be copied into itself."""
        return [n for n in names if n.startswith(".") or os.path.join(directory, n) == str(self.timer.disk.parent)]
