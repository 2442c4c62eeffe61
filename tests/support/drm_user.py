# SPDX-License-Identifier: MIT
"""A target or a tracer that a test of the simulated kernel plays, call by call."""

import contextlib
import re

import pytest

import drm_client as drm
from drm_client import DrmClient
from simulator import Simulator

POWER = "/sys/bus/pci/devices/0000:04:00.0/power_dpm_force_performance_level"
LIMITS = "/sys/bus/pci/devices/0000:04:00.0/pp_od_clk_voltage"
TARGET_ADDRESS, TRACER_ADDRESS, TRACE_ADDRESS, TRACE_SIZE = 1 << 32, 2 << 32, 3 << 32, 1 << 20

SET_UCONFIG_REG, EVENT_WRITE, UCONFIG_BASE = 0xc0017900, 0xc0004600, 0x30000
THREAD_TRACE_START, THREAD_TRACE_STOP, THREAD_TRACE_FINISH = 0x33, 0x34, 0x37
RLC_PERFMON_CLK_CNTL, SPI_CONFIG_CNTL, GRBM_GFX_INDEX = 0x372fc, 0x31100, 0x30800
SPI_PRIORITIES, SQG_EVENTS = 0x62c688, 3 << 24
FIRST_ENGINE, BROADCAST = 1 << 30, 7 << 29
# SQ_THREAD_TRACE_* on GFX9, and their fields.
BASE, SIZE, MASK, TOKEN_MASK = 0x30cc0, 0x30cc4, 0x30cc8, 0x30ccc
CTRL, MODE, BASE2 = 0x30cd4, 0x30cd8, 0x30cdc
RESET_BUFFER = 1 << 31
SECOND_CU, REG_STALL, ALL_SIMDS, SPI_STALL, SQ_STALL = 1, 1 << 7, 0xf << 8, 1 << 14, 1 << 15
ALL_REGISTERS, ALL_TOKENS_BUT_PERF = 0xff << 16, 0xbfff
ALL_STAGES, MODE_ON, AUTOFLUSH, TC_PERF = 0o1111111, 1 << 21, 1 << 25, 1 << 26


def machine(*options):
    return Simulator("--no-daemon", "--polkit", "absent", "--workloads", 0, *options)


@contextlib.contextmanager
def fails(number):
    with pytest.raises(OSError) as caught:
        yield
    assert caught.value.errno == number


def expect(sim, *patterns):
    found = sim.take_violations()
    assert len(found) == len(patterns) and all(map(re.search, patterns, found)), found


def registers(*pairs):
    return [word for register, value in pairs
            for word in (SET_UCONFIG_REG, (register - UCONFIG_BASE) // 4, value)]


def event(number):
    return [EVENT_WRITE, number]


# A thread trace of the first engine of a GFX9 chip.
START = registers((RLC_PERFMON_CLK_CNTL, 1), (SPI_CONFIG_CNTL, SPI_PRIORITIES | SQG_EVENTS),
                  (GRBM_GFX_INDEX, FIRST_ENGINE), (BASE2, 0), (BASE, TRACE_ADDRESS >> 12),
                  (SIZE, TRACE_SIZE >> 12), (CTRL, RESET_BUFFER),
                  (MASK, SECOND_CU | REG_STALL | ALL_SIMDS | SPI_STALL | SQ_STALL),
                  (TOKEN_MASK, ALL_REGISTERS | ALL_TOKENS_BUT_PERF),
                  (MODE, ALL_STAGES | MODE_ON | AUTOFLUSH | TC_PERF),
                  (GRBM_GFX_INDEX, BROADCAST)) + event(THREAD_TRACE_START)
START += drm.NOP * (-len(START) % 8)
STOP = event(THREAD_TRACE_STOP) + event(THREAD_TRACE_FINISH) + registers(
    (GRBM_GFX_INDEX, FIRST_ENGINE), (MODE, 0), (GRBM_GFX_INDEX, BROADCAST))


class User:
    """A process with a context and a command buffer, on a file of its own or another's."""

    def __init__(self, sim, lender=None):
        self.sim = sim
        self.client = DrmClient(sim)
        self.pid = self.client.pid
        self.fd = self.client.borrow(lender.pid, lender.fd) if lender else self.client.open()
        self.address = TRACER_ADDRESS if lender else TARGET_ADDRESS
        self.context = self.create_context()
        self.commands = self.create_buffer()
        self.map(self.commands, self.address)

    def __getattr__(self, function):
        return lambda *arguments, **keywords: getattr(self.client, function)(self.fd, *arguments,
                                                                             **keywords)

    def queue(self, words=drm.NOP, context=None, **keywords):
        self.write_buffer(self.commands, words)
        return self.submit(context or self.context, self.address, len(words), **keywords)

    def run(self, words=drm.NOP, **keywords):
        assert self.wait(self.context, self.queue(words, **keywords))

    def held_fence(self):
        """Returns a syncobj that waits, and the function that ends the wait."""
        vgem, fence, sync_file = self.client.create_fence()
        return (self.create_syncobj(sync_file), 0), lambda: self.client.signal_fence(vgem, fence)

    def start_trace(self, domain=drm.VRAM, flags=drm.ALWAYS_VALID):
        self.set_pstate(self.context, drm.PSTATE_PEAK)
        self.reserve()
        self.trace = self.create_buffer(TRACE_SIZE, domain, flags)
        self.map(self.trace, TRACE_ADDRESS, TRACE_SIZE)
        self.write_buffer(self.commands, START + STOP)
        self.submit(self.context, self.address, len(START), handles=[self.trace])
        self.sim.wait_tracing()

    def queue_stop(self, **keywords):
        return self.submit(self.context, self.address + 4 * len(START), len(STOP), **keywords)

    def stop_trace(self):
        assert self.wait(self.context, self.queue_stop(handles=[self.trace]))
        assert not self.sim.gpu()["tracing"]

    def release(self):
        self.unreserve()
        self.close_buffer(self.trace)
        self.detach()

    def detach(self):
        self.close_buffer(self.commands)
        self.free_context(self.context)
        self.client.os("close", self.fd)

    def end(self, number):
        self.sim.kill(self.pid, number)
        self.client.process.wait()
