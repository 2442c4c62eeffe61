# SPDX-License-Identifier: MIT
"""Made-up captures of programs that repeat a frame."""

import random
from dataclasses import dataclass

from made_up import MadeUpCapture


@dataclass(frozen=True)
class Work:
    """`count` dispatches of a shader, one after the other."""
    shader: int
    time: float
    count: int = 1
    waves: int = 1
    percent: int = 100


def save_frames(path, frames, pause=20000, noise=0.0, seed=0, cut=False):
    """Each frame is a list of Work. The noise is a standard deviation, of each frame and again of
    each event. With `cut`, the window begins and ends anywhere in a frame."""
    rng, made_up, events = random.Random(seed), MadeUpCapture(), []
    for frame in frames:
        factor = rng.gauss(1, noise)
        events.append([(work, work.time * factor * rng.gauss(1, noise)) for work in frame
                       if rng.randrange(100) < work.percent for _ in range(work.count)])
    if cut:
        del events[0][:rng.randrange(len(events[0]))]
        del events[-1][rng.randrange(len(events[-1])) + 1:]

    time = 100
    for index, frame in enumerate(events):
        for work, duration in frame:
            made_up.dispatch(time, time + round(duration), 0x10000 * work.shader, work.waves)
            time += round(duration) + 100
        time += pause(index) if callable(pause) else pause
    return made_up.save(path)
