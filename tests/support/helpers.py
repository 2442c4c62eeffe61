# SPDX-License-Identifier: MIT
"""What tests of the programs have in common."""

import json
import subprocess


def run(*command, code=0, timeout=180, **options):
    """Runs a command and asserts its exit code, unless that is None."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace", timeout=timeout, **options)
    assert code is None or done.returncode == code, \
        f"exit {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
    return done


def sqttctl(*arguments, **options):
    return run("sqttctl", *arguments, **options)


def sqttctl_json(verb, *arguments, **options):
    return json.loads(sqttctl(verb, "--json", *arguments, **options).stdout)


def causes(result):
    return {fault["cause"] for fault in result["faults"]}
