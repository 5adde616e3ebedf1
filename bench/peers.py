"""Starts and times the peers, whose sources are in peers/."""
import hashlib
import os
from functools import cached_property

import workloads
from timing import CORES, ROOT, Failure, summary

SOURCES = ROOT / "bench/peers"
PEERS = {
    "spark-rdd": [w for w in workloads.INPUTS if w not in workloads.FORMATS],
    "spark-rdd-2x": ["wordcount", "sort", "pagerank", "pagerank-sparse"],
    "spark-df": ["grep", "wordcount", "sort", "groupby", "join", "pagerank", "pagerank-sparse", "tiny"],
    "duckdb": list(workloads.INPUTS),
    "polars": list(workloads.INPUTS),
    "unix": ["grep", "sort", "tiny"],
    "ripgrep": ["grep"],
}
AWK_WORDCOUNT = '{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w "," n[w] }'


class Peers:
    def __init__(self, timer, prefix, cache):
        self.timer, self.prefix, self.cache = timer, prefix, cache
        self.spark_home = timer.disk / "spark"
        self.env = {
            "PATH": f"{prefix}/bin{os.pathsep}{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": "1",
            "SPARK_HOME": str(self.spark_home), "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_DIRS": str(timer.tmp),
            "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
        if (prefix / "lib/jvm").is_dir():
            self.env["JAVA_HOME"] = str(prefix / "lib/jvm")

    def measure(self, peer, workload, data, runs, cold_runs):
        if peer in ("unix", "ripgrep"):  # no warm state: every run is a whole process
            result = summary([self.tool(peer, workload, data) for _ in range(runs)])
            return result | {"cold_seconds": result["seconds"]}
        result = self.engine(peer, workload, data, 1 + runs)
        if cold := [self.engine(peer, workload, data, 1) for _ in range(cold_runs)]:
            if not all(workloads.agree(r["answer"], result["answer"]) for r in cold):
                raise Failure("the answer changed between runs")
            best = min(cold, key=lambda r: r["process_seconds"])
            result |= {"cold_seconds": best["process_seconds"], "peak_rss_mb": best["peak_rss_mb"]}
        return result

    def tool(self, peer, workload, data):
        """One run of a Unix tool, started directly so that no shell is timed with it."""
        out, stdout = self.timer.out, None
        out.mkdir(exist_ok=True)
        files = workloads.parts(data / workloads.INPUTS[workload][0])
        match peer, workload:
            case "ripgrep", "grep":
                command = ["rg", "--no-config", "--no-filename", "--include-zero", f"-j{CORES}", "-cF", workloads.PATTERN, *files]
            case "unix", "grep":  # grep has one thread: xargs gives it every core
                names = self.timer.memory / "names"
                names.write_text("".join(f"{f}\0" for f in files))
                command = ["xargs", "-0", "-a", names, f"-P{CORES}", f"-n{len(files) // CORES}", "grep", "-hcF", workloads.PATTERN]
            case "unix", "sort":
                command = ["sort", f"--parallel={CORES}", "-S", "4G", "-o", out / "part-0", *files]
            case "unix", "tiny":
                command, stdout = ["awk", AWK_WORDCOUNT, *files], out / "part-0"
        return self.timer.job(workload, command, out, env=self.env | {"LC_ALL": "C"}, stdout=stdout)

    def engine(self, peer, workload, data, runs):
        """One process that does the job `runs` times and reports the best after the first."""
        if peer.startswith("spark"):
            start = self.spark_submit(peer, workload)
        else:
            start = [self.prefix / "bin/python", SOURCES / f"{peer}_peer.py"]
        command = [*start, peer, workload, data, self.timer.out, str(runs)]
        return self.timer.job(workload, command, self.timer.out, env=self.env, limit=runs * self.timer.limit)

    def spark_submit(self, peer, workload):
        jar = self.spark_jar
        jvm = f'-XX:+UseParallelGC -XX:+UseTransparentHugePages "-Djava.io.tmpdir={self.timer.tmp}"'
        if workload == "tiny":
            jvm += " -XX:TieredStopAtLevel=1"
        if peer == "spark-rdd-2x":
            layout = ["--master", f"local-cluster[{CORES},1,6144]", "--driver-memory", "2g",
                      "--conf", "spark.executor.memory=6g", "--conf", f"spark.executor.extraClassPath={jar}",
                      "--conf", f"spark.executor.extraJavaOptions={jvm} -Xms6g -Xmn3g"]
        else:
            layout = ["--master", f"local[{CORES}]", "--driver-memory", "12g"]
            jvm += " -Xms12g -Xmn4g"
        return [self.spark_home / "bin/spark-submit", "--properties-file", SOURCES / "spark.conf", *layout,
                "--driver-java-options", jvm, "--driver-class-path", jar, "--class", "SparkPeer", jar]

    @cached_property
    def spark_jar(self):
        """Make a Spark home of links, and compile the peer with the Scala compiler that ships in Spark."""
        spark = next(self.prefix.glob("lib/python*/site-packages/pyspark"), None)
        if not spark:
            raise Failure(f"{self.prefix} has no pyspark")
        self.spark_home.mkdir(exist_ok=True)
        for name in ("bin", "jars"):  # Spark writes its work directory beside these
            if not (self.spark_home / name).exists():
                (self.spark_home / name).symlink_to(spark / name)

        source = SOURCES / "SparkPeer.scala"
        libraries = " ".join(sorted(p.name for p in (spark / "jars").iterdir()))
        jar = self.cache / f"spark-peer-{hashlib.sha256(source.read_bytes() + libraries.encode()).hexdigest()[:16]}.jar"
        if not jar.exists():
            partial = self.timer.disk / jar.name
            self.timer.prepare(["java", "-XX:TieredStopAtLevel=1", "-cp", f"{spark}/jars/*", "scala.tools.nsc.Main",
                                "-usejavacp", "-d", partial, source], env=self.env)
            partial.rename(jar)
        return jar
