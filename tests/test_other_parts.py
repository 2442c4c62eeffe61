# SPDX-License-Identifier: MIT
"""Parts of which there is no recording: our facts against those that real RADV derives."""

import struct

import pytest

import radv
from simulator import Simulator
from streams import altered_device

# The recorded chip that each is made from, and the answers that differ.
PARTS = {
    "tonga": ("polaris10", {"external_rev": 0x15}),
    "raven2": ("raven", {"version": 0x090202, "external_rev": 0x81}),
    "navi14": ("navi10", {"version": 0x0a0101, "external_rev": 0x15, "tcc_disabled_mask": 3}),
    "navi23": ("navi21", {"version": 0x0a0304, "external_rev": 0x3d}),
    "navi33": ("navi31", {"version": 0x0b0002, "external_rev": 0x10, "mall_size": 0,
                          "num_shader_visible_vgprs": 1024, "cu_active_number": 84,
                          "cu_bitmap": [[0x3f, 0xff, 0xff, 0xfc]] * 2 + [[0xff, 0x3f, 0, 0]] * 2}),
}
# By chunk type. Allocation steps are left out, since Mesa changed them after 25.0.
FIELDS = {0: {48: "i4x4i", 128: "q4i", 408: "4f", 448: "2I", 460: "64H", 748: "4I"},
          1: {16: "iI4xi"}}


def facts(path):
    data, offset, found = path.read_bytes(), 56, []
    while offset < len(data):
        found += [struct.unpack_from("<" + layout, data, offset + position)
                  for position, layout in FIELDS.get(data[offset], {}).items()]
        offset += struct.unpack_from("<I", data, offset + 8)[0]
    return found


@pytest.mark.parametrize("part", PARTS)
def test_same_facts_and_traced_units_as_radv(part, shared, tmp_path):
    chip, answers = PARTS[part]
    with Simulator("--chip", altered_device(shared, chip, tmp_path, **answers)) as sim:
        sim.sqttctl("capture", "--no-counters", "--raw", "-o", tmp_path / "ours.rgp")
        sim.sqttctl("run", "--submit", 1, "--no-counters", "--buffer-size", "4MiB",
                    "-o", tmp_path / "radv.rgp", "--", radv.app(), "--frames", 1,
                    env=radv.environment("25.0.7"))
    assert facts(tmp_path / "ours.rgp") == facts(tmp_path / "radv.rgp") != []
