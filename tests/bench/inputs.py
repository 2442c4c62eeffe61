# SPDX-License-Identifier: MIT
"""The large inputs of the benchmarks. Each function writes one of about `size` bytes."""

import shutil
import subprocess

from measure import MIB

# The share of a game's file that is streams. The rest is counters and code.
GAME_STREAMS = 0.905
SIMULATED_ENGINES = 6
# The share of the simulator's file that is streams.
SIMULATED_STREAMS = 0.78


def game(markers="marked", waves=35, seed=1):
    def write(options, path, size):
        subprocess.run([options.build / "tests/make_game", path, str(int(size * GAME_STREAMS)),
                        markers, str(waves), str(seed)], check=True)
    return write


def streams(engines, recipe, pattern=None):
    def write(options, path, size):
        sources = sorted((options.shared / "data/captures").glob(pattern)) if pattern else []
        subprocess.run([options.build / "tests/make_large", path, str(size), str(engines), recipe,
                        *sources], check=True)
    return write


def simulated(options, path, size):
    """A window that ends when the buffers are full."""
    buffer_size = f"{max(int(size * SIMULATED_STREAMS / SIMULATED_ENGINES) // MIB, 1)}MiB"
    config = path.with_suffix(".conf")
    config.write_text(f"[defaults]\nbuffer_size = {buffer_size}\nduration = 1s\n"
                      "[limits]\ntries = 1\n[service]\ngpu_timeout = 120s\n")
    subprocess.run([options.build / "sim/sqttd-sim", "--chip", "navi31", "--rate", "1900",
                    "--config", config, "--", options.build / "cli/sqttctl", "capture",
                    "--instructions", "-o", path], stdout=subprocess.DEVNULL, check=True)


def folder(options, path, size):
    """As rocprofv3 names them. One dispatch in 20 is long, and the others are very short."""
    data = options.shared / "data"
    short = sorted((data / "faults/streams").glob("*_shader_engine_*.att"))
    long = [data / "captures/gfx950/dense_rocprofv3/se0.sqtt"] * len(short)
    path.mkdir(exist_ok=True)
    dispatch = 0
    while size > 0:
        dispatch += 1
        for engine, source in enumerate(short if dispatch % 20 else long):
            shutil.copyfile(source, path / f"1000_2000_shader_engine_{engine}_{dispatch}.att")
            size -= source.stat().st_size
