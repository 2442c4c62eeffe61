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


def jobs(path, count):
    """The text of `trace-cmd report`: a game at 100 frames a second with eight jobs a frame, one of
    them on a compute ring, and a compositor with one."""
    rings = ["gfx_0.0.0"] * 3 + ["comp_1.0.0"] + ["gfx_0.0.0"] * 5
    seqnos = {}

    def line(task, ns, name, fields):
        return f"{task:>22} [00{ns % 4}] {ns // 10**9}.{ns % 10**9:09}: {name}: {fields}\n"

    with open(path, "w") as file:
        file.write("cpus=4\n")
        for job in range(count):
            frame, step = divmod(job, len(rings))
            ring, last = rings[step], step == len(rings) - 1
            context = 30 if last else 10 if ring.startswith("gfx") else 20
            seqnos[context] = seqno = seqnos.get(context, 0) + 1
            jitter = job * 2654435761 % 50_000
            ns = 10**12 + frame * 10**7 + step * 900_000 + jitter
            fence = f"context={context}, seqno={seqno}"
            fields = f"sched_job={job}, timeline={ring}, {fence}, ring_name={ring}, num_ibs=2"
            task = "kwin_wayland-900" if last else "game-4242"
            file.write(line(task, ns, "amdgpu_cs_ioctl", fields)
                       + line("kworker/u16:1-77", ns + 20_001, "amdgpu_sched_run_job", fields)
                       + line("<idle>-0", ns + 300_002 + step * 50_000, "dma_fence_signaled",
                              f"driver=drm_sched timeline={ring} {fence.replace(',', '')}"))
