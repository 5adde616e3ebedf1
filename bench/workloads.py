"""What each workload reads, and how its answer is extracted and compared. README.md defines them."""
import json
import math
import zlib
from pathlib import Path

FORMATS = {f"groupby-{kind}": [f"readings-{kind}"] for kind in ("quoted", "notes", "jsonl", "gzip", "parquet")}
INPUTS = {
    "grep": ["records"], "wordcount": ["text"], "sort": ["records"], "groupby": ["readings"],
    "join": ["orders", "customers"], "pagerank": ["edges"], "pagerank-sparse": ["edges-sparse"], "logreg": ["points"],
    "kmeans": ["points"], "logreg-100": ["points-100"], "kmeans-100": ["points-100"], "tiny": ["tiny"], **FORMATS,
}
WRITERS = ("wordcount", "sort", "groupby", "tiny", *FORMATS)
PATTERN = "XYZ"


def computation(workload):
    """The FORMATS are groupby, over the same rows in other files. Sparse ids change no answer."""
    return "groupby" if workload in FORMATS else workload.removesuffix("-sparse")


def parts(directory):
    return sorted(directory.glob("part-*"))


def blocks(directory):
    """The bytes of a directory's part files, in name order."""
    for path in parts(directory):
        with open(path, "rb") as f:
            while block := f.read(1 << 20):
                yield block


def fill_page_cache(workload, data):
    for name in INPUTS[workload]:
        for _ in blocks(data / name):
            pass


def written_answer(workload, out):
    """The answer of a workload whose result is in files."""
    if workload == "sort":
        lines = crc = 0
        for block in blocks(out):
            lines, crc = lines + block.count(b"\n"), zlib.crc32(block, crc)
        return [lines, crc]
    rows = [line.split(b",") for line in b"".join(blocks(out)).splitlines()]
    counts = [len(rows), sum(int(r[1]) for r in rows), sum(zlib.crc32(r[0]) * int(r[1]) for r in rows) % 2**32]
    if computation(workload) == "groupby":
        return counts + [math.fsum(float(r[i]) * int(r[1]) for r in rows) for i in (2, 3, 4)]
    return counts


def printed_answer(workload, stdout):
    """The answer of a workload whose result is on standard output."""
    lines = stdout.splitlines()
    match workload:
        case "grep":  # the Unix tools print a count per file
            return [sum(map(int, lines))]
        case "join":
            return [int(line.split(",")[1]) for line in lines]
        case "pagerank" | "pagerank-sparse":
            vertices, top, weighted = stdout.split()
            return [int(vertices), float(top), float(weighted)]
        case "logreg" | "kmeans" | "logreg-100" | "kmeans-100":
            return [math.fsum(map(float, line.split())) for line in lines]


def known_answer(workload, seed, scale):
    """The recorded answer for this data, or None."""
    if seed == 1 and (scale == 1 or workload == "tiny"):
        return json.loads(Path(__file__).with_name("answers.json").read_text())[computation(workload)]
    return None


def agree(a, b):
    return len(a) == len(b) and all(
        x == y if isinstance(x, int) and isinstance(y, int) else math.isclose(x, y, rel_tol=1e-9)
        for x, y in zip(a, b))
