# SPDX-License-Identifier: MIT
import signal

import pytest


@pytest.fixture
def capture_jobs(tmp_path):
    """Captures a process until it has finished so many jobs, however busy the machine is."""
    def capture(sim, pid, jobs, *options):
        path = tmp_path / "attached.rgp"
        client = sim.spawn("sqttctl", "capture", "--pid", pid, "--duration", "10s", "-o", path,
                           *options)
        sim.wait_tracing()
        sim.wait_submitting(pid, jobs)
        client.send_signal(signal.SIGINT)
        assert client.wait(120) == 0, sim.log()
        return path
    return capture
