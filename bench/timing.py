"""Runs processes under measure/, which times them, limits them and leaves none behind."""
import json
import os
import shutil
import statistics
import subprocess
from pathlib import Path

import workloads

ROOT = Path(__file__).resolve().parent.parent
CORES = 2  # the peers' sources are tuned for this many
SETUP_LIMIT = 1800


class Failure(Exception):
    """A process failed or gave no usable answer. Other measurements can go on."""


def remove(directory):
    shutil.rmtree(directory, ignore_errors=True)


def summary(samples):
    """One result from several whole processes that did the same job."""
    seconds = [s["seconds"] for s in samples]
    if not all(workloads.agree(s["answer"], samples[0]["answer"]) for s in samples if "answer" in s):
        raise Failure("the answer changed between runs")
    return samples[0] | {"seconds": min(seconds), "median_seconds": statistics.median(seconds), "samples": seconds,
                         "peak_rss_mb": max(s["peak_rss_mb"] for s in samples)}


class Timer:
    """`disk` and `memory` are scratch directories of this run alone."""

    def __init__(self, disk, memory, limit):
        self.disk, self.memory, self.limit = disk, memory, limit
        # Shuffle and spill files are never synced, and a disk's page cache can be faster than tmpfs.
        self.out, self.tmp = memory / "out", disk / "tmp"
        self.measure = disk / "measure"
        subprocess.run(["go", "build", "-o", self.measure, "./bench/measure"], cwd=ROOT, check=True, timeout=SETUP_LIMIT)

    def run(self, command, cwd=None, env=None, stdout=None, limit=None):
        """Run one process. Return its figures, and its standard output unless that went to the given file."""
        report, printed, errors = (self.memory / name for name in ("report", "stdout", "stderr"))
        remove(self.tmp)
        self.tmp.mkdir()
        # Files, not pipes: this process then sleeps for the whole of the timed span.
        with open(stdout or printed, "wb") as out, open(errors, "wb") as err:
            process = subprocess.Popen(
                [self.measure, report, str(limit or self.limit), *command], cwd=cwd or self.tmp,
                env=os.environ | {"TMPDIR": str(self.tmp)} | (env or {}), stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            try:
                process.wait()
            finally:
                process.terminate()
                process.wait()
        if process.returncode:
            raise Failure(errors.read_text(errors="replace")[-3000:].strip())
        return json.loads(report.read_text()), "" if stdout else printed.read_text(errors="replace")

    def prepare(self, command, **options):
        """Run a step whose time does not count."""
        self.run(command, limit=SETUP_LIMIT, **options)

    def job(self, workload, command, out, **options):
        """Run a process that does the workload, and add its answer to the figures."""
        figures, stdout = self.run(command, **options)
        try:
            # A peer that times itself prints a JSON line, whose figures take precedence.
            own = next((json.loads(line) for line in stdout.splitlines() if line.startswith("{")), {})
            answer = own.get("answer") or (
                workloads.written_answer(workload, out) if workload in workloads.WRITERS
                else workloads.printed_answer(workload, stdout))
        except (ValueError, IndexError) as error:
            raise Failure(f"unreadable output: {error}") from error
        finally:
            remove(out)
        return figures | own | {"process_seconds": figures["seconds"], "answer": answer}
