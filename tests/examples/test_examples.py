# SPDX-License-Identifier: MIT
"""Each program of contrib/examples, on the simulator."""

import os
import sys
from subprocess import PIPE

import pytest

from engine import sanitizer_preload
from helpers import run, sqttctl_json
from simulator import Simulator
from watches import Watch

# Few engines, so that a window which suits a busy test machine stays small.
CHIP = ["--chip", "vangogh"]

pytestmark = pytest.mark.usefixtures("in_empty_directory")


@pytest.fixture(scope="module")
def examples(root):
    return root / "contrib/examples"


@pytest.fixture(scope="module")
def sim():
    with Simulator(*CHIP) as started:
        yield started


@pytest.mark.slow
def test_python_captures_and_marks_its_own_step(examples, sim, root, build):
    script = """if True:
        import opengl_app, sqttd
        gl = opengl_app.open_context()
        programs = [opengl_app.make_program(gl, number) for number in range(2)]
        opengl_app.draw_frame(gl, programs)
        sqttd.arm("duration=20s counters=no")
        with sqttd.capture("x.rgp"):
            sqttd.frame(7)
            with sqttd.span("draw"):
                opengl_app.draw_frame(gl, programs)
        print(sqttd.fire())
        sqttd.arm()
    """
    done = sim.run(sys.executable, "-B", "-c", script, code=1, env={
        "PYTHONPATH": f"{examples}:{root}/tests/support", "LD_LIBRARY_PATH": str(build / "lib"),
        "MESA_SHADER_CACHE_DISABLE": "true", "LSAN_OPTIONS": "detect_leaks=0",
        **sanitizer_preload(sim, build)})
    assert done.stdout == "0\n" and "it is armed already" in done.stderr
    report = sqttctl_json("report", "x.rgp")
    assert [(frame["number"], frame["events"]) for frame in report["frames"] if frame["whole"]] == \
        [(7, 3)]
    assert [span["name"] for span in report["spans"]] == ["draw"]


@pytest.mark.slow
def test_python_captures_a_window(examples, sim):
    done = sim.run(examples / "capture.py", "--pid", sim.workload_pid, "--duration", "1s", "x.rgp")
    assert done.stdout == "complete\n"
    # Only the result file names the target.
    assert sqttctl_json("report", "x.rgp")["target"]["pid"] == sim.workload_pid


def test_python_passes_on_a_refusal(examples, sim):
    assert "unit" in sim.run(examples / "capture.py", "--duration", 5, "x.rgp", code=1).stderr
    assert os.listdir() == []


def start_block(examples, sim):
    """Enters a block that lasts until a line is typed, and fails if that is no number."""
    script = f"""if True:
        from capture import Capture, Path
        with Capture(Path("x.rgp"), pid={sim.workload_pid}, duration="30s", counters=False) as c:
            print("inside", flush=True)
            int(input())
        print(c.result["window"]["stopped_early"], c.result["verdict"])
    """
    process = sim.spawn(sys.executable, "-B", "-c", script, env={"PYTHONPATH": str(examples)},
                        stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True)
    assert process.stdout.readline() == "inside\n"
    assert sim.gpu()["tracing"]
    sim.wait_submitting(sim.workload_pid)
    return process


def test_python_captures_a_block(examples, sim):
    assert start_block(examples, sim).communicate("1\n", timeout=120) == ("True complete\n", "")
    assert sqttctl_json("report", "x.rgp")["waves"] > 0


@pytest.mark.slow
def test_python_keeps_nothing_of_a_block_that_raises(examples):
    with Simulator(*CHIP) as sim:
        assert "ValueError" in start_block(examples, sim).communicate("no\n", timeout=120)[1]
        sim.wait_tracing(False)
    assert os.listdir() == []


@pytest.mark.slow
def test_the_hotkey_saves_and_notifies(examples, sim, tmp_path):
    notify = tmp_path / "notify-send"
    notify.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    notify.chmod(0o755)
    env = {"HOME": str(tmp_path), "PATH": f"{tmp_path}:{sim.env['PATH']}"}

    shown = sim.run(examples / "hotkey", "--pid", sim.workload_pid, "--duration", "1s", env=env)
    [capture] = tmp_path.glob("captures/*.rgp")
    assert "GPU capture saved in ~/captures\n" in shown.stdout and capture.name in shown.stdout

    shown = sim.run(examples / "hotkey", "--name", "<b>", env=env, code=1)
    assert "GPU capture failed\n" in shown.stdout and "&lt;b&gt;" in shown.stdout

    watch = Watch(sim, "--when", "never")
    assert "watch is saving" in sim.run(examples / "hotkey", env=env).stdout
    assert watch.next_report()["watch"]["trigger"]["kind"] == "request"


@pytest.mark.slow
def test_the_ci_script_fails_on_a_regression_and_only_then(examples, build):
    def judge(new, *options, code, status=0):
        # A benchmark that ends once it was captured, however busy this machine is.
        benchmark = f'"$@" & until [ -e {new}/run-3.rgp.json ]; do sleep 0.1; done; kill $!'
        benchmark += f"; exit {status}"
        return sim.run(examples / "regression-gate", "baseline", new, "sh", "-c", benchmark, "sh",
                       build / "sim/workload/sqttd-sim-workload", "--scene", "compute", *options,
                       env={"WARM_UP": "1ms", "WINDOW": "500ms", "SUMMARY": "summary"}, code=code)

    with Simulator("--workloads", 0) as sim:
        assert "no baseline" in judge("first", code=3).stderr
        os.rename("first", "baseline")
        judge("same", code=0)
        assert "a frame takes" in judge("slower", "--slower", code=4).stdout
        assert "failed with status 7" in judge("broken", code=1, status=7).stderr
    with open("summary") as summary:
        assert [line.split()[-1] for line in summary if line.startswith("### ")] == [
            "pass", "regression"]
    assert "Usage" in run(examples / "regression-gate", code=2).stderr
