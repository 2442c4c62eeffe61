# SPDX-License-Identifier: MIT
"""A plain, slow replay of waves, which knows instructions only by LLVM's text for them."""

import functools
import re
from bisect import bisect_left
from collections import Counter, defaultdict

WORK = {"scalar", "scalar memory", "vector", "vector memory", "LDS", "export"}

# The first that matches gives the kind. `atomic` is a load or a store.
PATTERNS = [
    (r"s_(prefetch|buffer_prefetch)|buffer_gl[01]_inv", None),
    (r"s_sendmsg|s_barrier_signal_isfirst|s_get_barrier_state", "message"),
    (r"s_(buffer|scratch|load|store|atomic|dcache|atc|gl1|mem(real)?time|get_waveid)",
     "scalar load"),
    (r"(lds|ds)_(param|direct)_load", "parameter load"),
    # LLVM refuses some of the recordings' LDS instructions, for registers in unused operands.
    (r"ds_|\.long 0xd[89ab]", "LDS access"),
    (r"exp", "export"),
    (r"image_bvh", "ray intersection"),
    (r"image_(sample|gather|get_lod)", "sample"),
    (r"(t?buffer|flat|global|scratch|image)_atomic", "atomic"),
    (r"(t?buffer|flat|global|scratch|image)_store|global_wb", "store"),
    (r"t?buffer_|flat_|global_|scratch_|image_", "load"),
]


def limits_of(level, text):
    """How many operations of each counter a wait leaves."""
    mnemonic, _, operands = text.partition(" ")
    if mnemonic.startswith(("s_endpgm", "s_wait_idle")):
        return dict.fromkeys(["load", "store", "sample", "bvh", "exp", "ds", "km"], 0)
    if mnemonic.startswith("v_interp"):
        left = int((re.findall(r"wait_exp:(\d)", text) or [0])[0])
        return {"exp": left} if left < 7 and level >= "GFX11" and len(level) > 4 else {}
    if mnemonic == "s_waitcnt":
        found = {name: int(left) for name, left in re.findall(r"(\w+)cnt\((\d+)\)", operands)}
    elif match := re.fullmatch(r"s_wait_(load|store)cnt_dscnt", mnemonic):
        found = {match[1]: int(operands, 0) >> 8 & 63, "ds": int(operands, 0) & 63}
    elif match := re.fullmatch(r"s_wait(?:cnt)?_(\w+)cnt", mnemonic):
        found = {match[1]: int(operands.split()[-1], 0) & 63}
    else:
        return {}
    highest = {"exp": 7, "bvh": 7, "km": 1, "lgkm": 15 if level in ("GFX8", "GFX9") else 63,
               "vm": 15 if level == "GFX8" else 63}
    names = {"vm": ["load"], "vs": ["store"], "lgkm": ["ds"] + ["km"] * (level != "GFX12")}
    return {counter: left for name, left in found.items() if left < highest.get(name, 63)
            for counter in names.get(name, [name])}


@functools.cache
def access_of(level, text):
    if limits_of(level, text):
        return "wait"
    if level == "GFX12" and text.startswith("image_msaa"):
        return "sample"
    kind = next((kind for pattern, kind in PATTERNS if re.match(pattern, text)), None)
    if kind == "atomic":
        kind = "load" if re.search(r"\b(glc|sc0)\b|TH_ATOMIC\w*_(RETURN|RT_)", text) else "store"
    return "flat " + kind if text.startswith("flat_") else kind


def counter_of(level, kind):
    early = level in ("GFX8", "GFX9")
    return {"load": "load", "store": "load" if early else "store", "LDS access": "ds",
            "sample": "sample" if level == "GFX12" else "load", "export": "exp",
            "ray intersection": "bvh" if level == "GFX12" else "load", "parameter load": "exp",
            "scalar load": "km", "message": "km"}[kind.removeprefix("flat ")]


def busy_cycles(waves):
    busy = defaultdict(set)
    for wave in waves:
        for step in wave["steps"]:
            if step["class"] in WORK:
                busy[wave["se"], wave["simd"]].update(
                    range(step["begin"] + step["stall"], step["begin"] + step["latency"]))
    return defaultdict(list, {simd: sorted(cycles) for simd, cycles in busy.items()})


def ended_by(limits, outstanding, flat):
    ended = []
    for counter, left in limits.items():
        while len(outstanding[counter]) > left and (counter != "km" or left == 0):
            ended.append(outstanding[counter].pop(0))
    if limits.get("ds") == 0:
        ended += [] if {"load", "store"} & set(limits) else flat
        flat.clear()
    return ended


def replay(level, waves):
    """Gives the hidden cycles of each place, and the hits and stall of each wait and operation."""
    busy, hidden, hits, stall = busy_cycles(waves), Counter(), Counter(), Counter()
    for wave in waves:
        outstanding, flat = defaultdict(list), []
        for step in wave["steps"]:
            place = step["shader"], step["address"]
            held = step["latency" if step["class"] in ("barrier", "end") else "stall"]
            cycles = busy[wave["se"], wave["simd"]]
            hidden[place] += (bisect_left(cycles, step["begin"] + held)
                              - bisect_left(cycles, step["begin"]))
            kind = access_of(level, step["text"])
            if kind == "wait":
                ended = ended_by(limits_of(level, step["text"]), outstanding, flat)
                for operation in ended:
                    hits[place, operation] += 1
                    stall[place, operation] += held / len(ended)
            elif kind and (step["class"] != "wait or no-op" or step["text"].startswith("s_")):
                outstanding[counter_of(level, kind)].append(place)
                del outstanding[counter_of(level, kind)][:-64]
                flat += [place] * kind.startswith("flat")
    return +hidden, hits, stall


def assert_replayed(profile, waves):
    """`profile` and `waves` are what `isa --json` gives without and with `--wave all`."""
    hidden, hits, stall = replay(profile["gpu"]["generation"], waves["waves"])
    rows = {(row["shader"], row["address"]): row for row in profile["instructions"]}
    causes = {(place, (cause["shader"], cause["address"])): cause
              for place, row in rows.items() for cause in row["waits_for"] or []}
    assert +Counter({place: row["hidden"] for place, row in rows.items()}) == hidden
    assert {key: cause["hits"] for key, cause in causes.items()} == hits
    # Each hit's share is rounded to a cycle.
    assert all(abs(cause["stall"] - stall[key]) < cause["hits"] for key, cause in causes.items())
    assert sum(cause["stall"] for cause in causes.values()) == round(stall.total())
    return hidden.total(), len(hits)
