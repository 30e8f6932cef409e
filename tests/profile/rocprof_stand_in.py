"""Stands in for rocprofv3: runs the command, and writes made-up figures in rocprofv3's format.

Each call takes STAND_IN_NANOSECONDS, the next starts half as long again after it, and the first
is far slower.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
from pathlib import Path

SYMBOL = "_Z9transposeILi1EEvPKfPf.kd"
COUNTS = {"SQ_LDS_BANK_CONFLICT": 10, "SQ_LDS_IDX_ACTIVE": 40}


def write(path, rows):
    path.parent.mkdir(parents=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows(rows)


def dispatch(start, end):
    times = {"Start_Timestamp": start, "End_Timestamp": end}
    sizes = {"Workgroup_Size_X": 32, "Workgroup_Size_Y": 32, "Workgroup_Size_Z": 1}
    return {"Kernel_Name": SYMBOL, **times, "LDS_Block_Size": 4608, **sizes}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--kernel-trace", action="store_true")
    parser.add_argument("--pmc", nargs="+", default=[])
    parser.add_argument("--mangled-kernels", action="store_true", required=True)
    parser.add_argument("--output-format", choices=["csv"], required=True)
    parser.add_argument("-d", type=Path, required=True)
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    if options.pmc and os.environ.get("STAND_IN_DENIES_COUNTERS"):
        sys.exit("no permission to read counters")
    subprocess.run(options.command, check=True)
    if options.kernel_trace and (took := int(os.environ["STAND_IN_NANOSECONDS"])):
        repeats = json.loads(Path("job.json").read_text())["timed_calls"]
        starts = [100 * took + index * took * 3 // 2 for index in range(repeats)]
        rows = [dispatch(0, 50 * took), *(dispatch(start, start + took) for start in starts)]
        write(options.d / "host/1_kernel_trace.csv", rows)
    if options.pmc:
        rows = [
            {"Kernel_Name": SYMBOL, "Counter_Name": name, "Counter_Value": COUNTS.get(name, 0)}
            for name in options.pmc
        ]
        write(options.d / "host/1_counter_collection.csv", rows)


if __name__ == "__main__":
    main()
