# SPDX-License-Identifier: MIT
"""Which work the simulated GPU counts."""

import pytest

from helpers import sqttctl_json
from simulator import Simulator

pytestmark = pytest.mark.usefixtures("in_empty_directory")

SQ = {"scalar_hits", "instruction_hits"}
VECTOR = {"l0_requests", "memory_busy"}


def capture(truth, *machine):
    with Simulator(*machine, "--truth", truth.path) as sim:
        sim.sqttctl("capture", "--duration", "40ms", "-o", "x.rgp", code=None)


@pytest.mark.slow
@pytest.mark.parametrize("machine, uncounted, missed", [
    ([], set(), set()),
    (["--workload", "--uncounted"], {("gfx", "cs")}, VECTOR),
    (["--workload", "--scene queues"], {("compute", "cs")}, VECTOR),
    (["--workload", "--uncounted", "--fault", "no-force-en"], {("gfx", "cs")}, VECTOR | SQ),
    (["--fault", "window-closes"], {("gfx", "cs"), ("gfx", "gs"), ("gfx", "ps")}, VECTOR),
    (["--fault", "window-closes", "--workload", "--scene queues --uncounted --reopens"],
     set(), set())])
def test_shader_blocks_count_only_work_that_asks_for_it(truth, machine, uncounted, missed):
    capture(truth, "--chip", "phoenix", "--kernel", "6.18", *machine)
    assert {(launch["queue"], launch["stage"]) for launch in truth.of_last_capture("launch")
            if not launch["counted"]} == uncounted
    names = [counter["name"] for counter in truth["counting"][-1]["counters"]]
    # A compute queue's waves can date from before FORCE_EN was set, but they soon end.
    samples = truth.of_last_capture("sample")
    masks = {sample["missed"] for sample in samples[len(samples) // 3:]}
    assert {name for name in SQ | VECTOR | {"l2_requests", "busy_cycles"}
            if any(mask >> names.index(name) & 1 for mask in masks)} == missed


def test_on_gfx12_video_memory_carries_what_l2_reads_and_writes(truth):
    capture(truth, "--chip", "gfx1201")
    totals = {counter["name"]: counter["value"]
              for counter in sqttctl_json("report", "x.rgp", code=None)["counters"]}
    assert totals["vram_bytes"] == pytest.approx(totals["fetch_bytes"] + totals["write_bytes"],
                                                 rel=0.1)
