# SPDX-License-Identifier: MIT
"""Our lengths and kinds of instructions are LLVM's."""

import random
import re
import struct
import subprocess

import pytest
from waits import access_of

KINDS = ["invalid", "scalar", "scalar memory", "vector", "vector memory", "lds", "export",
         "control", "barrier", "hint", "alu wait", "branch", "jump", "trap", "end", "padding"]
ACCESSES = [None, "wait", "load", "store", "sample", "ray intersection", "flat load", "flat store",
            "LDS access", "scalar load", "message", "export", "parameter load"]

# The first that matches a mnemonic gives its kinds.
MNEMONICS = [
    (r"s_endpgm", {"end"}),
    (r"s_code_end", {"padding"}),
    (r"s_trap", {"trap"}),
    (r"s_barrier(_wait)?$", {"barrier"}),
    (r"s_delay_alu|s_wait_alu|s_singleuse", {"hint"}),
    (r"s_waitcnt_depctr", {"alu wait"}),
    (r"s_setpc|s_swappc|s_rfe_b64", {"jump"}),
    (r"s_cbranch_(g_fork|join)", {"scalar"}),
    (r"s_c?branch|s_call|s_subvector_loop", {"branch"}),
    (r"s_wait|s_nop|s_sleep$|s_clause|s_sendmsg", {"control"}),
    (r"s_(buffer|scratch|load|store|atomic|dcache|atc|gl1|prefetch|mem(real)?time|get_waveid)",
     {"scalar memory"}),
    (r"s_", {"scalar", "control"}),
    (r"v_", {"vector"}),
    (r"ds_|lds_", {"lds"}),
    (r"exp", {"export"}),
    (r"t?buffer_|flat_|global_|scratch_|image_", {"vector memory"}),
]
TARGETS = [("GFX8", "gfx803"), ("GFX9", "gfx900"), ("GFX9", "gfx90a"), ("GFX9", "gfx942"),
           ("GFX10", "gfx1010"), ("GFX10.3", "gfx1030"), ("GFX11", "gfx1100"),
           ("GFX11.5", "gfx1151"), ("GFX12", "gfx1201")]
# A literal, the forms of DPP and SDWA, and ordinary registers.
SOURCES = [255, 250, 249, 233, 234, 0, 0, 2, 128, 256, 256, 260]


def records(seed):
    """Every value of the top 16 bits of a 64-bit encoding and every opcode of the shorter ones,
    with the operands that make an instruction longer."""
    rng = random.Random(seed)
    firsts = [top << 16 | low for top in range(0xc000, 0x10000)
              for low in (0, rng.getrandbits(16))]
    firsts += [0xbf800000 | opcode << 16 | low for opcode in range(128) for low in (0, 0xfffd)]
    firsts += [0xbe800000 | opcode << 8 | low for opcode in range(256) for low in (0, 255)]
    firsts += [top << 23 | low for top in range(0x100, 0x17f) for low in (0, 255, 255 << 8)]
    firsts += [0xbf000000 | opcode << 16 | low for opcode in range(128) for low in (0, 255)]
    firsts += [opcode << 25 | low for opcode in range(62) for low in SOURCES]
    firsts += [0x7e000000 | opcode << 9 | low for opcode in range(256) for low in SOURCES[:6]]
    firsts += [0x7c000000 | opcode << 17 | low for opcode in range(256) for low in SOURCES[:6]]
    for first in firsts:
        second = sum(rng.choice(SOURCES) << shift for shift in (0, 9, 18)[:rng.randrange(4)])
        yield struct.pack("<5I", first, second, 0, 0, 0)


def decode(level, target, codes):
    done = subprocess.run(["dump_instructions", level, target], capture_output=True, check=True,
                          input=b"".join(code.ljust(20, b"\0") for code in codes))
    return done.stdout.decode().splitlines()


def agrees(line, level):
    size, kind, access, falls_through, offset, llvm_size, mnemonic, *operands = line.split()
    kind = KINDS[int(kind)]
    ends = bool(re.match(r"s_(branch|endpgm|code_end|setpc|rfe_b64)", mnemonic))
    named = ACCESSES[int(access)]
    return (size == llvm_size and named == access_of(level, " ".join([mnemonic, *operands]))
            and ends != bool(int(falls_through))
            and kind in next(kinds for pattern, kinds in MNEMONICS if re.match(pattern, mnemonic))
            and (kind != "branch" or (int(operands[-1], 0) * 4 - int(offset)) % (1 << 18) == 0))


def reassemble(target, lines):
    """LLVM also decodes what no assembler writes, such as a literal in an unused operand."""
    source = "\n".join(line.split(None, 6)[6] for line in lines)
    done = subprocess.run(["llvm-mc-19", "-triple=amdgcn", f"-mcpu={target}", "-show-encoding"],
                          input=source, text=True, capture_output=True)
    return [bytes(int(byte, 16) for byte in match.split(","))
            for match in re.findall(r"encoding: \[(0x[^]]*)\]", done.stdout)]


@pytest.mark.parametrize("level, target", TARGETS)
def test_sizes_and_kinds_are_llvms(level, target):
    lines = decode(level, target, records(target))
    doubtful = [line for line in lines if not agrees(line, level)]
    assert len({line.split()[6] for line in lines}) > 800
    assert len(doubtful) < len(lines) / 100
    assert [line for line in decode(level, target, reassemble(target, doubtful))
            if not agrees(line, level)] == []
