sqttd(8)
; SPDX-License-Identifier: MIT

# NAME

sqttd - capture thread traces and counters of AMD GPUs on request

# SYNOPSIS

*sqttd* [*--config* _FILE_] [*--check-config*] [*--idle-exit*]

# DESCRIPTION

*sqttd* is a system service. When asked over D-Bus it programs the thread trace
(SQTT) and the streaming counters (SPM) of an AMD GPU, and writes a Radeon GPU
Profiler file to a descriptor that the caller passed. The bus starts it on
demand. Use *sqttctl*(1) to ask, or see *org.sqttd.Tracer1*(5).

# OPTIONS

*--config* _FILE_
	Read _FILE_ instead of /etc/sqttd.conf. See *sqttd.conf*(5).

*--check-config*
	Only check the configuration, and exit with 0 or 1.

*--idle-exit*
	Exit after *idle_timeout* without requests. The unit sets this.

*-h*, *--help*, *--version*
	Show the help or the version.

# SIGNALS

SIGTERM, SIGINT and SIGHUP cancel the running captures, put everything back
and end the service. Sent to a worker, which serves one request, they end its
window early. So does
SIGQUIT, the watchdog's signal, which makes the main process dump core.

*Never send SIGKILL to a worker.* From Linux 6.17 the kernel may then destroy a
queue of the traced program, which can submit no more work. The unit is set up
so that neither systemd nor the out-of-memory killer does.

# JOURNAL

Each capture and self-test, done or refused, leaves one entry:

```
journalctl MESSAGE_ID=5c1f0e6b8d3a4f0c9a7e2b64d1c8f3a7
```

*SQTTD_CALLER_UID*, *SQTTD_CALLER_PID*
	Who asked.

*SQTTD_ROUTE*, *SQTTD_GPU*, *SQTTD_TARGET_PID*, *SQTTD_TARGET_NAME*
	What was traced, as far as it is known.

*SQTTD_RESULT*
	The verdict, or the name of the bus error.

*log_level* in *sqttd.conf*(5) says what else is logged.

# FILES

_/etc/sqttd.conf_
	Defaults and limits. It need not exist.

_/run/sqttd/ADDRESS_
	All that the capture on the GPU at this PCI address has changed and not yet
	put back. The service undoes what it finds here when it starts.
	$RUNTIME_DIRECTORY overrides the directory.

_/sys/kernel/tracing/instances/sqttd-ADDRESS_
	The recording of kernel jobs, for the length of a capture.

_/sys/kernel/tracing/instances/sqttd-ADDRESS-code_
	Tells where the target's shaders are, for the length of a capture.

_/run/sqttd-vgem.socket_
	A whole-GPU capture needs the vgem module, and the service may not load
	modules. It connects here, and *sqttd-vgem@.service* runs *modprobe*(8).
	Without that socket, load the module yourself.

# EXIT STATUS

0 after a signal or when idle; 1 for a wrong configuration or a lost bus; 2 for
wrong usage.

# SEE ALSO

*sqttctl*(1), *sqttd.conf*(5), *org.sqttd.Tracer1*(5), *sqttd-sim*(1)
