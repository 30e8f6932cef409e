"""A compiler launcher that tunes: `tuner.pyz clang++ ARGUMENTS...`, as a build would run ccache."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from fa4port.ir import jobs
from fa4port.ir.jobs import Job
from fa4port.tuning.tuner import REPORT_SPILLS, Tuner


def main() -> None:
    command = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "TMPDIR": folder}
        listed = subprocess.run([*command, "-###"], env=environment, capture_output=True, text=True)
        commands = jobs.parse_jobs(listed.stderr)
        if not (jobs.is_one_hip_unit(commands) and _has_opt(commands[0][0])):
            sys.exit(subprocess.call(command))
        device, host = Path(folder, "device.bc"), Path(folder, "host.bc")
        try:
            _run(jobs.to_ir(commands[0], device, is_optimised=False))
            _run(jobs.to_ir(commands[-1], host, is_optimised=True))
            Tuner(commands, _run, Path(folder)).finish(device, host)
        except subprocess.CalledProcessError as error:
            sys.exit(error.returncode)


def _has_opt(compiler: str) -> bool:
    is_there = Path(compiler).with_name("opt").exists()
    if not is_there:
        print(f"fa4port: not tuned: LLVM's opt is not beside {compiler}", file=sys.stderr)
    return is_there


def _run(job: Job) -> str:
    finished = subprocess.run(job, stderr=subprocess.PIPE, text=True, errors="replace")
    if finished.returncode or REPORT_SPILLS not in job:
        sys.stderr.write(finished.stderr)
    finished.check_returncode()
    return finished.stderr
