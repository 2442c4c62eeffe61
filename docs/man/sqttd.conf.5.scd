sqttd.conf(5)

; SPDX-License-Identifier: MIT

# NAME

sqttd.conf - defaults and limits of sqttd

# SYNOPSIS

/etc/sqttd.conf

```
[defaults]
duration = 50ms

[limits]
buffer_size = 256MiB
```

# DESCRIPTION

The file is UTF-8 text of _key_ = _value_ lines in sections, and need not exist.
Letter case, indents and line endings do not matter. # and ; begin a comment.
Times and sizes need a unit: ns, us, ms, s, min, h; B, KiB, MiB, GiB. A switch is
yes or no.

*sqttd*(8) reads it when it starts. An unknown or repeated key, or a wrong value,
is named by its line and keeps the service from starting, so after an edit run:

```
sqttd --check-config && systemctl try-restart sqttd
```

# [defaults]

For a request that does not give the option of the same name; see
*org.sqttd.Tracer1*(5). A default above its limit is lowered to it.

*duration* = 100ms
	The window. Unlike one that a request names, it ends early if a buffer fills.

*buffer_size* = 64MiB
	Per shader engine, for the first try.

*clocks* = peak
	Or standard, min-shader, min-memory.

*instructions* = no, *counters* = yes, *jobs* = yes
	Instruction tokens, streaming counters, kernel jobs.

# [limits]

A request past one is refused at once, with the name of the limit.

*duration* = 30s
	At most 10min.

*whole_gpu_duration* = 5s
	For captures of the whole GPU, during which an eviction of the trace buffer
	would have to wait. At most 9s, since vgem ends a fence after 10.

*delay* = 10min
	At most a day.

*buffer_size* = 1GiB
	Per shader engine, also for a buffer that grows. At most 2GiB.

*tries* = 4
	How often a capture may run in all when its buffer overflows. At most 16.

*requests_per_user* = 16
	At a time. Root is exempt.

*watches_per_user* = 4, *watch_duration* = 24h, *watch_keep* = 60s, *watch_files* = 100
	Watches at a time; and how long each runs, how far back it saves, how many files.

*armed_duration* = 5min
	How long a watch with a trace, or an armed capture, may pin the clocks.

These limits are fixed: 96 requests and 32 watches at a time from all users, 200 more whose
sender the bus has yet to name, 1024 bytes in an option, 255 in a process name,
1.5GiB of trace in one file, and 64KiB in this file.

# [service]

*idle_timeout* = 30s
	The service exits after this long without a request.

*gpu_timeout* = 12s
	How long the GPU may take to start or to stop a trace. The default outlasts
	the 10s after which the kernel resets a hung GPU.

*trust_kernel* = no
	Attach on Linux 6.6 to 6.6.36 and 6.7 to 6.9.7, where two processes that
	share a DRM file can crash the kernel. Say yes if yours has the fix for
	CVE-2024-39486 under such a number.

*log_level* = info
	What goes to the journal. Each level includes those before it: *error* (a GPU
	that could not be cleaned up), *warning* (captures that failed), *notice*
	(refusals and cancellations), *info* (every capture) and *debug* (each step and
	kernel call of every request, as *sqttctl capture -v* shows them).

# SEE ALSO

*sqttd*(8), *org.sqttd.Tracer1*(5)
