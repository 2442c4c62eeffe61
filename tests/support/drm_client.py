# SPDX-License-Identifier: MIT
"""A process in a simulation that makes raw DRM calls at a test's word.

    client = DrmClient(sim)
    fd = client.open()
    context = client.create_context(fd)

Each public function below runs in that process, and its OSError is raised again in the test.
"""

import ctypes
import fcntl
import json
import mmap
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time

GFX, COMPUTE = 0, 1
GTT, VRAM = 2, 4
CPU_ACCESS_REQUIRED, ALWAYS_VALID = 1 << 0, 1 << 6
MAP, UNMAP, CLEAR, REPLACE = 1, 2, 3, 4
PSTATE_NONE, PSTATE_STANDARD, PSTATE_PEAK = 0, 1, 4
NOP = [0xffff1000]


class DrmClient:
    def __init__(self, sim, script=__file__, **options):
        """`script` is a copy of this file, for a user who cannot read it."""
        self.process = sim.spawn(sys.executable, "-IS", script, stdin=subprocess.PIPE,
                                 stdout=subprocess.PIPE, text=True, **options)
        self.pid = self.process.pid

    def begin(self, function, *arguments, **keywords):
        """Starts a call that may block."""
        print(json.dumps([function, arguments, keywords]), file=self.process.stdin, flush=True)

    def finish(self):
        assert select.select([self.process.stdout], [], [], 60)[0], "the call does not return"
        error, result = json.loads(self.process.stdout.readline())
        if error:
            raise OSError(error, os.strerror(error))
        return result

    def __getattr__(self, function):
        def call(*arguments, **keywords):
            self.begin(function, *arguments, **keywords)
            return self.finish()
        return call


class Calls:
    def __init__(self):
        self.libc = ctypes.CDLL(None, use_errno=True)
        self.parking = socket.socketpair()
        self.kept = []

    def _ioctl(self, fd, number, layout, *values, out="", kind="d"):
        argument = bytearray(struct.pack(layout, *values))
        fcntl.ioctl(fd, 3 << 30 | len(argument) << 16 | ord(kind) << 8 | number, argument)
        return struct.unpack_from(out, argument)

    def _address(self, data):
        self.kept.append(ctypes.create_string_buffer(data, len(data) or 1))
        return ctypes.addressof(self.kept[-1])

    def os(self, function, *arguments):
        return getattr(os, function)(*arguments)

    def open(self, path="/dev/dri/renderD128"):
        return os.open(path, os.O_RDWR)

    def borrow(self, pid, fd):
        borrowed = self.libc.pidfd_getfd(os.pidfd_open(pid), fd, 0)
        if borrowed < 0:
            raise OSError(ctypes.get_errno(), "pidfd_getfd")
        return borrowed

    def park(self, fd):
        socket.send_fds(self.parking[0], [b"."], [fd])

    def unpark(self):
        return socket.recv_fds(self.parking[1], 1, 1)[1][0]

    def discard_parked(self):
        self.parking[1].recv(1)

    def handle_sigterm(self, blocked):
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals() if blocked else [])

    def read_at_start(self, fd):
        return os.pread(fd, 4096, 0).decode()

    def write_at_start(self, fd, text):
        os.pwrite(fd, text.encode(), 0)

    def is_readable(self, fd, timeout=0):
        return bool(select.select([fd], [], [], timeout)[0])

    def query(self, fd, what):
        address = self._address(bytes(8))
        self._ioctl(fd, 0x45, "QII16x", address, 8, what)
        return ctypes.c_uint64.from_address(address).value

    def _context(self, fd, operation, context=0, flags=0, out=""):
        return self._ioctl(fd, 0x42, "IIIi", operation, flags, context, 0, out=out)

    def create_context(self, fd):
        return self._context(fd, 1, out="I")[0]

    def free_context(self, fd, context):
        self._context(fd, 2, context)

    def reset_flags(self, fd, context):
        return self._context(fd, 4, context, out="Q")[0]

    def set_pstate(self, fd, context, pstate):
        self._context(fd, 6, context, pstate)

    def reserve(self, fd):
        self._ioctl(fd, 0x53, "II", 1, 0)

    def unreserve(self, fd):
        self._ioctl(fd, 0x53, "II", 2, 0)

    def create_buffer(self, fd, size=4096, domain=GTT, flags=ALWAYS_VALID):
        return self._ioctl(fd, 0x40, "4Q", size, 4096, domain, flags, out="I")[0]

    def close_buffer(self, fd, handle):
        self._ioctl(fd, 0x09, "II", handle, 0)

    def map(self, fd, handle, address, size=4096, operation=MAP):
        self._ioctl(fd, 0x48, "4I3Q", handle, 0, operation, 0xe, address, 0, size)

    def write_buffer(self, fd, handle, words):
        """Returns the offset that it was mapped from. The mapping stays."""
        offset, = self._ioctl(fd, 0x41, "II", handle, 0, out="Q")
        self.libc.mmap.restype = ctypes.c_void_p
        address = self.libc.mmap(None, ctypes.c_size_t(4096), mmap.PROT_READ | mmap.PROT_WRITE,
                                 mmap.MAP_SHARED, fd, ctypes.c_long(offset))
        ctypes.memmove(address, struct.pack(f"{len(words)}I", *words), 4 * len(words))
        return offset

    def list_handles(self, fd, room):
        address = self._address(bytes(40 * room))
        count, = self._ioctl(fd, 0x59, "QII", address, room, 0, out="8xI")
        return count, list(struct.iter_unpack("I4x3Q8x", ctypes.string_at(address, 40 * room)))

    def list_mappings(self, fd, handle):
        address = self._address(bytes(32 * 8))
        count, = self._ioctl(fd, 0x50, "IIQII", handle, 2, address, 8, 0, out="16xI")
        return list(struct.iter_unpack("2Q16x", ctypes.string_at(address, 32 * count)))

    def submit(self, fd, context, address, dwords, ips=(GFX,), handles=(), wait=None, signal=None):
        """`wait` and `signal` are a syncobj and a point. Returns the sequence number."""
        entries = b"".join(struct.pack("II", handle, 0) for handle in handles)
        chunks = [(1, struct.pack("IIQ4I", 0, 0, address, 4 * dwords, ip, 0, 0)) for ip in ips]
        chunks.append((6, struct.pack("4IQ", 0, 0, len(handles), 8, self._address(entries))))
        chunks += [(kind, struct.pack("IIQ", pair[0], 0, pair[1]))
                   for kind, pair in ((8, wait), (9, signal)) if pair]
        pointers = b"".join(
            struct.pack("Q", self._address(struct.pack("IIQ", kind, len(data) // 4,
                                                       self._address(data))))
            for kind, data in chunks)
        return self._ioctl(fd, 0x44, "4IQ", context, 0, len(chunks), 0, self._address(pointers),
                           out="Q")[0]

    def wait(self, fd, context, sequence, seconds=50):
        """Whether the job has finished."""
        deadline = time.monotonic_ns() + int(seconds * 1e9)
        return not self._ioctl(fd, 0x49, "2Q4I", sequence, deadline, GFX, 0, 0, context, out="Q")[0]

    def create_syncobj(self, fd, sync_file=None):
        handle, = self._ioctl(fd, 0xbf, "II", 0, 0, out="I")
        if sync_file is not None:
            self._ioctl(fd, 0xc2, "IIiI", handle, 1, sync_file, 0)
        return handle

    def timeline_value(self, fd, syncobj):
        address = self._address(bytes(8))
        self._ioctl(fd, 0xcb, "QQII", self._address(struct.pack("I", syncobj)), address, 1, 0)
        return ctypes.c_uint64.from_address(address).value

    def create_fence(self):
        """Returns vgem's file, a fence of it, and that fence as a sync file."""
        card, = [name for name in os.listdir("/sys/devices/platform/vgem/drm") if "card" in name]
        vgem = self.open(f"/dev/dri/{card}")
        handle, = self._ioctl(vgem, 0xb2, "6IQ", 1, 1, 32, 0, 0, 0, 0, out="16xI")
        dma_buf, = self._ioctl(vgem, 0x2d, "IIi", handle, 0, 0, out="8xi")
        fence, = self._ioctl(vgem, 0x41, "4I", handle, 1, 0, 0, out="8xI")
        return vgem, fence, self._ioctl(dma_buf, 2, "Ii", 3, 0, out="4xi", kind="b")[0]

    def signal_fence(self, vgem, fence):
        self._ioctl(vgem, 0x42, "II", fence, 0)


def serve():
    calls = Calls()
    for line in sys.stdin:
        function, arguments, keywords = json.loads(line)
        try:
            answer = [0, getattr(calls, function)(*arguments, **keywords)]
        except OSError as error:
            answer = [error.errno, None]
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve()
