# SPDX-License-Identifier: MIT
"""sqttctl capture, gpus and ps, through the real bus and daemon on the simulator."""

import contextlib
import errno
import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from drm_client import DrmClient
from helpers import causes, run, sqttctl, sqttctl_json
from simulator import Simulator, wait_for
from streams import CHIPS, altered_device

pytestmark = pytest.mark.usefixtures("in_empty_directory")

SHORT = ("--duration", "20ms")
SET_STABLE_PSTATE = 6
PSTATE_STANDARD = 1


@pytest.fixture(scope="module")
def sim():
    with Simulator("--chip", "vangogh") as simulator:
        yield simulator


def assert_refused(done, words):
    """One message that has the words, and nothing left behind."""
    message, *rest = done.stderr.splitlines()
    assert words in message and rest in ([], ["Try 'sqttctl capture --help'."]), done.stderr
    assert done.stdout == "" and os.listdir() == []


def workload_path():
    return Path(shutil.which("sqttd-sim")).parent / "workload/sqttd-sim-workload"


@contextlib.contextmanager
def workload(sim, *options, name="workload"):
    process = sim.spawn(name, *options, executable=workload_path(), stdout=subprocess.PIPE)
    with process.stdout:
        process.stdout.readline()
        try:
            yield process
        finally:
            process.terminate()
            process.wait()


@pytest.mark.slow
@pytest.mark.parametrize("chip", CHIPS)
def test_every_chip(chip):
    with Simulator("--chip", chip) as sim:
        before = sim.objects(sim.workload_pid)
        result = sim.sqttctl_json("capture", "--instructions", "-o", "x.rgp")
        assert sim.objects(sim.workload_pid) == before
        assert sim.gpu()["power_level"] == "auto"
        sim.wait_submitting(sim.workload_pid)

    checked = sqttctl_json("check", "x.rgp")
    assert checked["verdict"] == result["verdict"] == "complete"
    if CHIPS[chip] >= 90:
        assert checked["waves"] == result["waves"] > 0
    assert (result.get("counters", {}).get("samples", 0) > 0) == (CHIPS[chip] >= 100)


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["vega10", "navi21", "navi31", "gfx1201"])
def test_the_file_has_all_that_the_gpu_wrote(chip, truth):
    with Simulator("--chip", chip, "--truth", truth.path) as sim:
        result = sim.sqttctl_json("capture", "--no-counters", "--raw")
    assert [(e["se"], e["bytes"], e["waves"]) for e in result["engines"]] == [
        (s["engine"], s["bytes"], s["waves"]) for s in truth.of_last_capture("stream")]


def test_default_name_summary_and_result_file(sim):
    text = sim.sqttctl("capture", *SHORT).stdout
    name, beside = sorted(os.listdir())
    assert re.fullmatch(r"sqttd-sim-workload-\d{8}-\d{6}\.rgp", name) and beside == name + ".json"
    assert re.search(r"Verdict +complete\n", text) and text.endswith(f"sqttctl report {name}\n")
    with open(beside) as stream:
        result = json.load(stream)
    assert result["target"]["pid"] == sim.workload_pid
    assert result["bytes"] == os.path.getsize(name)


def test_a_report_calls_the_target_by_one_name(sim):
    sim.sqttctl("capture", *SHORT, "-o", "x.rgp")
    text = sqttctl("report", "x.rgp").stdout + sqttctl("report", "--by=job", "x.rgp").stdout
    assert "the jobs of sqttd-sim-workload" in text and "sample-game" not in text


@pytest.mark.slow
def test_a_programs_name_stays_a_harmless_file_name(sim):
    with workload(sim, name="-$(x) \033[2J") as process:
        done = sim.sqttctl("capture", *SHORT, "--pid", process.pid)
        assert "\033" not in done.stdout + sim.sqttctl("ps").stdout
    assert all(re.fullmatch(r"\w[\w.+-]*", name) for name in os.listdir())


def test_one_gdbus_line_captures(sim):
    done = sim.run("sh", "-c", "gdbus call --system -d org.sqttd.Tracer1 -o /org/sqttd/Tracer1 "
                   "-m org.sqttd.Tracer1.Manager.Capture 3 \"{'duration': <'50ms'>}\" 3>x.rgp")
    assert "'verdict': <'complete'>" in done.stdout
    assert sqttctl_json("check", "x.rgp")["waves"] > 0


@pytest.mark.slow
def test_delay_and_duration_are_honoured_and_reported(sim):
    asked = time.monotonic_ns()
    window = sim.sqttctl_json("capture", "--delay", "300ms", "--duration", "50ms")["window"]
    assert asked + 300e6 <= window["start_ns"]
    assert window["start_ns"] + 50e6 <= window["end_ns"] <= time.monotonic_ns()


@pytest.mark.slow
def test_count_numbers_the_files(sim):
    lines = sim.sqttctl("capture", *SHORT, "--count", 2, "--json", "-o", "a.b.rgp").stdout
    first, second = map(json.loads, lines.splitlines())
    assert (first["file"], second["file"]) == ("a.b-1.rgp", "a.b-2.rgp")
    assert first["window"]["end_ns"] < second["window"]["start_ns"]


def test_raw_inserts_no_events(sim):
    assert sim.sqttctl_json("capture", *SHORT)["events"]["count"] > 0
    assert "events" not in sim.sqttctl_json("capture", *SHORT, "--raw", "--no-counters")


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["raven", "vangogh"])
def test_overflow_grows_the_buffer_and_tries_again(chip, tmp_path):
    (tmp_path / "conf").write_text("[defaults]\nbuffer_size = 16KiB\n[limits]\ntries = 10\n")
    with Simulator("--chip", chip, "--config", tmp_path / "conf") as sim:
        text = sim.sqttctl("capture", *SHORT, "-o", "x.rgp").stdout
    with open("x.rgp.json") as stream:
        result = json.load(stream)
    assert result["verdict"] == "complete" and result["settings"]["buffer_size"] > 16384
    assert result["window"]["tries"] > 1 and result["window"]["retry_delay_ns"] > 0
    assert re.search(r"taken again [\d.]+ m?s later", text)


@pytest.mark.slow
def test_tries_are_bounded(tmp_path):
    (tmp_path / "conf").write_text("[defaults]\nbuffer_size = 4KiB\n[limits]\ntries = 2\n")
    with Simulator("--chip", "vangogh", "--rate", 1900, "--config", tmp_path / "conf") as sim:
        result = sim.sqttctl_json("capture", *SHORT, code=3)
    assert result["window"]["tries"] == 2 and causes(result) == {"overflow"}


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["stoney", "raven", "navi21", "phoenix", "gfx1201"])
def test_a_given_buffer_keeps_what_fits(chip):
    with Simulator("--chip", chip) as sim:
        text = sim.sqttctl("capture", "--buffer-size", "16KiB", "-o", "x.rgp", code=3).stdout
    with open("x.rgp.json") as stream:
        result = json.load(stream)
    assert result["verdict"] == "truncated" and result["window"]["tries"] == 1
    assert causes(result) == {"overflow"} and result.get("waves") != 0
    assert all(f["needed_bytes"] > f["available_bytes"] == 16384 for f in result["faults"])
    assert "16 KiB" in text and re.search(r"--buffer-size \d+MiB", text)
    for size, unit in re.findall(r"(\d+) (\w+) is the size to try", text):
        assert f"--buffer-size {size}{unit}" in text
    assert sqttctl_json("check", "x.rgp", code=3)["verdict"] == "truncated"


def test_ctrl_c_keeps_what_is_there(sim):
    client = sim.spawn("sqttctl", "capture", "--duration", "30s", "--no-counters", "--json",
                       "-o", "x.rgp", stdout=subprocess.PIPE)
    sim.wait_tracing()
    sim.wait_submitting(sim.workload_pid)
    client.send_signal(signal.SIGINT)
    result = json.loads(client.communicate(timeout=120)[0])
    assert client.returncode == 0 and result["window"]["stopped_early"]
    assert sqttctl_json("check", "x.rgp")["waves"] == result["waves"] > 0


def test_progress_on_a_terminal_and_ctrl_c_before_the_window(sim):
    with open("x.rgp", "w") as older:
        older.write("older")
    ours, theirs = pty.openpty()
    client = sim.spawn("sqttctl", "capture", "--delay", "5min", "-o", "x.rgp", stderr=theirs,
                       env={"TERM": "xterm"})
    shown = b""
    while b"waiting" not in shown:
        shown += os.read(ours, 4096)
    client.send_signal(signal.SIGINT)
    assert client.wait(120) == 1
    os.close(ours)
    os.close(theirs)
    with open("x.rgp") as older:
        assert os.listdir() == ["x.rgp"] and older.read() == "older"


@pytest.mark.parametrize("arguments, words", [
    (["--duration", "100"], "has no unit"),
    (["--buffer-size", "64MeB"], "--buffer-size"),
    (["--pid", "x"], "--pid"),
    (["--count", "0"], "at least 1"),
    (["--pid", "1", "--all"], "exclude"),
    (["--name", "a", "--", "true"], "excludes"),
    (["frame.rgp"], "-o"),
    (["--"], "a program must follow"),
    (["-o", "/dev/null"], "regular file"),
    (["--frobnicate"], "unknown option"),
])
def test_wrong_usage_needs_no_daemon(arguments, words):
    assert words in sqttctl("capture", *arguments, code=2).stderr and os.listdir() == []


@pytest.mark.parametrize("arguments, code, words", [
    (["--pid", 2 ** 22 + 1], 1, "no process 4194305"),
    (["--name", "nothing"], 1, "no process called 'nothing'"),
    (["--gpu", "0000:09:00.0"], 1, "0000:04:00.0"),
    (["--engines", "3"], 2, "no shader engine 3"),
    (["--clocks", "fast"], 2, "clocks"),
    (["--counters", "fetch_bytes,write_bytes,l2_hit_rate,GL2C:1"], 2, "block GL2C is full"),
    (["--interval", "1s"], 2, "out of range"),
    (["-o", "missing/x.rgp"], 1, "missing/x.rgp"),
])
def test_refusals(sim, arguments, code, words):
    assert_refused(sim.sqttctl("capture", *arguments, code=code), words)


def test_no_bus():
    assert_refused(sqttctl("capture", code=1), "system bus")


@pytest.mark.slow
@pytest.mark.parametrize("options, arguments, code, words", [
    (["--no-daemon"], [], 1, "not installed"),
    (["--no-gpu"], [], 1, "no AMD GPU"),
    (["--workload", "--idle"], [], 1, "idle"),
    (["--workload", "--idle"], ["--name", "sample-game"], 1, "idle"),
    (["--workload", "--rocm"], ["--name", "sample-game"], 1, "--all"),
    (["--workloads", 2], ["--name", "sample-game"], 1, "ambiguous"),
    (["--no-vgem"], ["--all"], 1, "modprobe vgem"),
    (["--chip", "navi21"], ["--engines", "1"], 2, "fused off"),
])
def test_refusals_by_the_machine(options, arguments, code, words):
    with Simulator(*options) as sim:
        assert_refused(sim.sqttctl("capture", *arguments, code=code), words)


def test_an_unsupported_generation_is_named_before_any_submit(shared, tmp_path):
    device = altered_device(shared, "gfx1201", tmp_path, version=0x0c0100)
    with Simulator("--chip", device, "--log-ibs", tmp_path / "ibs") as sim:
        assert_refused(sim.sqttctl("capture", code=1), "is GFX12.1")
        assert "is GFX12.1" in sim.sqttctl("gpus").stdout
    assert list(tmp_path.glob("ibs/*")) == []


@pytest.mark.slow
def test_busy_gpu(sim, tmp_path):
    first = sim.spawn("sqttctl", "capture", "--duration", "30s", "--no-counters",
                      "-o", tmp_path / "first.rgp", stdout=subprocess.DEVNULL)
    sim.wait_tracing()
    assert_refused(sim.sqttctl("capture", code=1), "busy")
    assert sim.sqttctl_json("gpus")["gpus"][0]["busy"]
    first.terminate()
    assert first.wait(120) == 0


@pytest.mark.slow
def test_daemon_that_dies_is_noticed():
    with Simulator("--chip", "vangogh") as sim:
        client = sim.spawn("sqttctl", "capture", "--duration", "30s", "--no-counters",
                           stderr=subprocess.PIPE, text=True)
        sim.wait_tracing()
        sim.kill(sim.daemon_pid)
        assert "sqttd ended" in client.communicate(timeout=120)[1]
        assert client.returncode == 1 and os.listdir() == []
        sim.wait_tracing(False)


@pytest.mark.slow
@pytest.mark.parametrize("policy, code", [("allow", 0), ("deny", 5)])
def test_polkit_decides_for_an_ordinary_user(build, policy, code):
    # Root is never asked, so as root the whole simulation runs as someone else.
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as programs, tempfile.TemporaryDirectory() as directory:
        # That user may not see into the checkout.
        run("cp", "--parents", "-t", programs, "cli/sqttctl", "daemon/sqttd", "sim/sqttd-sim",
            "sim/libsqttd-sim.so", "sim/sqttd-sim-polkit", "sim/workload/sqttd-sim-workload",
            cwd=build)
        run("chmod", "-R", "a+rX", programs)
        os.chmod(directory, 0o777)
        done = run(f"{programs}/sim/sqttd-sim", "--chip", "vangogh", "--polkit", policy, "--",
                   "sqttctl", "capture", *SHORT, "-o", "x.rgp", cwd=directory,
                   stdin=subprocess.DEVNULL, code=code, **user)
        assert sorted(os.listdir(directory)) == ([] if code else ["x.rgp", "x.rgp.json"])
    assert not code or len(done.stderr.splitlines()) == 1 and "org.sqttd.trace-own" in done.stderr


@pytest.mark.slow
def test_full_disk():
    """A limit on the size of files stands in for the disk: the writes fail in the same place."""
    with Simulator("--chip", "vangogh") as sim:
        resource.prlimit(sim.daemon_pid, resource.RLIMIT_FSIZE, (8192, 8192))
        assert_refused(sim.sqttctl("capture", *SHORT, code=1), "cannot write the capture")


@pytest.mark.slow
def test_clocks_that_cannot_be_pinned_are_named(sim, tmp_path):
    sim.record_calls()
    pinned = sim.sqttctl_json("capture", *SHORT, "-o", tmp_path / "x.rgp")["clocks"]
    assert (pinned["level_before"], pinned["mode"]) == ("auto", "peak")
    calls = [(call["call"], call["op"]) for call in sim.calls()]
    # Tracing on free clocks can hang the GPU, so there is no capture.
    sim.trap("fail", calls.index(("CTX", SET_STABLE_PSTATE)) + 1, error=errno.EPERM)
    assert_refused(sim.sqttctl("capture", code=1), "clocks: " + os.strerror(errno.EPERM))


@pytest.mark.slow
def test_clocks_that_another_holds_are_free_only_if_forced(tmp_path):
    with Simulator("--chip", "vangogh") as sim:
        other = DrmClient(sim)
        fd = other.open()
        other.set_pstate(fd, other.create_context(fd), PSTATE_STANDARD)
        held = sim.gpu()["power_owner"]
        assert_refused(sim.sqttctl("capture", code=1), "another profiler holds its power level")
        result = sim.sqttctl_json("capture", "--force", "-o", tmp_path / "x.rgp")
        assert result["clocks"]["mode"] == "free" and result["waves"] > 0
        assert any("another profiler holds the power level" in note for note in result["notes"])
        assert (sim.gpu()["power_level"], sim.gpu()["power_owner"]) == ("profile_standard", held)


def test_no_file_mode_changes(sim):
    level = "/sys/bus/pci/devices/0000:04:00.0/power_dpm_force_performance_level"
    modes = ("stat", "-L", "-c", "%a %u %g", level, "/dev/dri/renderD128")
    before = sim.run(*modes).stdout
    client = sim.spawn("sqttctl", "capture", "--duration", "30s", "--no-counters", "-o", "x.rgp")
    sim.wait_tracing()
    sim.wait_submitting(sim.workload_pid)
    during = sim.run(*modes).stdout
    client.send_signal(signal.SIGINT)
    assert client.wait(120) == 0
    assert before == during == sim.run(*modes).stdout


@pytest.mark.slow
def test_a_program_is_started_and_traced_once_it_works(sim):
    done = sim.sqttctl("capture", *SHORT, "--json", "-o", "x.rgp", "--", "bash", "-c",
                       "env > env; (exec -a model $0 --scene compute --delay 500) >&2 & "
                       "while test ! -e x.rgp -a -d /proc/$!; do sleep 0.05; done; kill $!",
                       workload_path())
    result = json.loads(done.stdout)
    assert result["target"]["name"] == "model" and result["waves"] > 0
    with open("env") as stream:
        assert not re.search("_TRACE=|_TRACE_|AMD_DEBUG", stream.read())


def test_a_program_that_never_works_or_cannot_start(sim):
    assert_refused(sim.sqttctl("capture", "--", "sh", "-c", "exit 7", code=1), "status 7")
    assert_refused(sim.sqttctl("capture", "--", "./missing", code=1), "cannot start ./missing")


def test_ps_and_gpus(sim):
    with workload(sim, "--idle", name="Z:\\bin\\lazy") as lazy:
        processes = wait_for(lambda: (found := sim.sqttctl_json("ps")["processes"])[0]["gfx"] > 0
                             and found)
        assert [p["pid"] for p in processes] == [sim.workload_pid, lazy.pid]
        assert re.search(rf"{lazy.pid} +lazy +0000:04:00.0 .* 0.0%", sim.sqttctl("ps").stdout)
    listed = sim.sqttctl("gpus").stdout
    assert re.search(r"0000:04:00.0 .*simulated.* GFX10.3 +1 +8 .* ready", listed)


@pytest.mark.slow
def test_several_gpus_beside_another_vendors():
    with Simulator("--other-gpu", "--chip", "vangogh", "--chip", "phoenix",
                   "--workloads", 0) as sim:
        gpus = sim.sqttctl_json("gpus")["gpus"]
        assert [(gpu["pci"], gpu["generation"]) for gpu in gpus] == [
            ("0000:04:00.0", "GFX10.3"), ("0000:05:00.0", "GFX11")]
        assert "name one" in sim.sqttctl("capture", "--all", code=1).stderr

        nodes = [sim.gpu(index)["render_node"] for index in range(2)]
        with workload(sim, "--device", nodes[0]) as one, workload(sim, "--device", nodes[1]) as two:
            clients = [sim.spawn("sqttctl", "capture", "--pid", target.pid, "--duration", "30s",
                                 "--no-counters", "--json", "-o", f"{target.pid}.rgp",
                                 stdout=subprocess.PIPE) for target in (one, two)]
            wait_for(lambda: all(gpu["tracing"] for gpu in sim.state()["gpus"]), "both to trace")
            for client, target, gpu in zip(clients, (one, two), gpus):
                sim.wait_submitting(target.pid)
                client.send_signal(signal.SIGINT)
                result = json.loads(client.communicate(timeout=120)[0])
                assert result["gpu"]["pci"] == gpu["pci"] and result["waves"] > 0
        assert sim.sqttctl_json("counters", "--gpu", "05:00.0")["counters"]
