org.sqttd.Tracer1(5)

; SPDX-License-Identifier: MIT

# NAME

org.sqttd.Tracer1 - the D-Bus interface of sqttd

# SYNOPSIS

System bus, name *org.sqttd.Tracer1*, object */org/sqttd/Tracer1*.

```
gdbus call --system -d org.sqttd.Tracer1 -o /org/sqttd/Tracer1 \\
    -m org.sqttd.Tracer1.Manager.Capture 3 "{'duration': <'50ms'>}" 3>x.rgp
```

# VALUES

Every answer is an *a{sv}* that maps directly to JSON: *a{sv}* is an object,
*av* an array, *t* or *x* a number, and *s*, *b* and *d* themselves. A value that
is not known is left out. Later releases may add keys, so ignore unknown ones.
Times that end in *\_ns* are nanoseconds; moments are on CLOCK_MONOTONIC.

# INTERFACE org.sqttd.Tracer1.Manager

*ListGpus*() -> aa{sv}
	Each amdgpu device: *pci*, *name*, *generation*, *device_id*, *integrated*,
	*engines* (active shader engines), *compute_units*, *vram_bytes*,
	*power_level*, *busy* (a capture is running), *supported*, and *reason*
	when it is not.

*ListProcesses*() -> aa{sv}
	The GPU clients that the caller may see, busiest first: *pid*, *uid*,
	*name* (the last part of argv[0]), *comm*, *gpu*, *client* (the DRM client
	id), *gfx* and *compute* (busy shares from 0 to 1), *gfx_ns* and
	*compute_ns* (busy time since the client opened the GPU), *vram_bytes*,
	*compositor*, *rocm*. Takes about 0.1 s.

*ListCounters*(s gpu) -> aa{sv}
	The counters of a GPU, or of the only one if _gpu_ is empty: *name*,
	*unit*, *description*, *derived*, and for a raw counter *block* and
	*instances*.

*Capture*(h output, a{sv} options) -> a{sv} result
	Captures into _output_, a regular file or a memfd open for writing and not
	for appending, and replies when done. Set a call timeout that covers the
	capture and a password prompt. What the file held is replaced, and a capture
	that fails once begun leaves it empty. The file holds the result too.

*StartCapture*(h output, a{sv} options) -> o job
	The same, but replies once the caller is authorised. Subscribe to
	*JobFinished* first.

*StartWatch*(h output, a{sv} options) -> o job
	Begins a watch, as *sqttctl watch* does, and replies once it records. Further
	options: *when* (s, separated by commas), *keep* (s), *count* (number) and
	*trace* (b). Its *duration* is the whole watch's.

*SaveWatches*(a{sv} options) -> t count
	Fires the caller's watches, and those on the calling process. Options: *pid*,
	*pidfd* or *name* to choose among them, and *reason* (s).

*Arm*(a{sv} options) -> o job
	Prepares captures of a process, and replies once *Begin* may be called. Its
	*duration* is the longest window, 500ms by default.

*Diagnose*() -> a{sv}
	*version*, *kernel*, and *gpus*: as in *ListGpus*, each with *device* (the
	description that *sqttd-sim --chip* takes, as JSON text) and *routes*. A
	route has *route* (attach, all, counters, driver), *state* (ready,
	experimental, blocked) and *findings*, each with *id*, *blocks*, *message*
	and *remedy*. It holds nothing about users or processes.

*SelfTest*(a{sv} options) -> a{sv}
	Options: *gpu* (s); *risky* (b), which allows the tests that could hang the
	GPU; *force*, *reset_clock_limits*, *verbose* and *debug_output*. The answer has *gpu*
	and *kernel*, as in *RESULT*, and *tests*, each with *id*, *title*,
	*risky*, *status* (pass, fail, not run), *detail* and *consequence*.

Signal *JobFinished*(o job, a{sv} result)
	Sent to the job's owner alone. After a failure, _result_ has only *error*
	(a name from *ERRORS*) and *message*. That of a watch or an armed job has
	*files* and *ended* (count, duration, stopped or exited).

Signal *Saved*(o job, a{sv} result)
	Sent for each file of a watch or an armed job. Long lists are only in the file.

Signal *Log*(u serial, s text)
	Sent only to a caller that gave *verbose*. It is the next piece of the log of
	the call with that serial number, in printable ASCII, and may end inside a
	line. The wording may change.

Property *Version* (s)

# INTERFACE org.sqttd.Tracer1.Job

Only the job's owner may use it. A caller that leaves the bus cancels its jobs.

*Stop*()
	Ends the window now and keeps what is there. Before the first window, it
	cancels; between two tries, it keeps the earlier one.

*Cancel*()
	Ends the job and keeps nothing.

*Begin*(h output) -> i drm_fd, t settled_ns; *End*(t moment_ns)
	Begin a window of an armed job, and end it once the work that was submitted
	until that moment (0 for now) is done. The target's next call on its descriptor
	_drm_fd_ may stall, and work after _settled_ns_ is undisturbed.

*Save*(), *Continue*(h output)
	Fire a watch; give it the next file, after *Saved*.

Property *Status* (a{sv})
	Of a watch: *pid*, *name*, *watched_ns*, *limit_ns*; the frame times
	*median_ns*, *worst_ns* and *recent_ns*; and of its trace *traced_ns*,
	*buffer_bytes*, *stall_ns*, *clocks*, or in *untraced* why it was given up.

Properties *State* (s), *Progress* (d)
	The state is preparing, waiting, armed, watching, tracing, writing or cleaning. Progress is
	the share of the window that has passed, from 0 to 1; poll it.

# OPTIONS

Each works as the option of that name does in *sqttctl capture*; see *sqttctl*(1).
An unknown one is refused. A number may have any integer type, and sizes and
times are strings with a unit.

*pid* (number), *pidfd* (h), *name* (s), *all* (b)
	The target; at most one. A sandboxed caller passes *pidfd*.

*client*, *frames* (number)
	With too few frames, the result has the fault too-few-frames.

*gpu*, *duration*, *delay*, *buffer_size*, *engines*, *interval*, *clocks* (s)
	As on the command line.

*instructions*, *raw*, *jobs*, *counters_only*, *force*, *reset_clock_limits* (b)
	By default *jobs* is on, and the other switches are off.

*counters* (b, or s)
	Whether to count, or names separated by commas.

*verbose* (b)
	Send the signal *Log*.

*debug_output* (h)
	A regular file or a memfd. Before the answer, also after a failure, it is
	filled with the command buffers and the raw trace. Each is a line "NAME SIZE"
	and then SIZE bytes.

# RESULT

The capture holds this, and *sqttctl*(1) also saves it as NAME.rgp.json.

*schema*
	1.

*verdict*
	complete, truncated, lossy or empty.

*faults*
	Why it is not complete. Each has *cause* (overflow, ring-wrapped,
	lost-packets, write-error, trace-died, all-vmid-ignored, evicted,
	dead-counter, no-waves, no-samples, lost-events, missing-event,
	lost-samples, not-ended), *where*,
	*message*, *remedy*, and where they apply *engine*, *needed_bytes* and
	*available_bytes*. A remedy names only options that the request gave.

*notes*
	Sentences on what else the reader should know.

*route*, *experimental*
	attach, all or counters; *sqttctl run* writes driver.

*gpu*, *kernel*
	*pci*, *name*, *generation*, *device_id*; the kernel's release.

*target*
	*pid*, *name*, *client*. Only when attached.

*settings*
	*duration_ns*, *delay_ns*, *buffer_size*, *instructions*, *counters*
	(names), *counters_left_out* (those for which the ring had no room),
	*interval_cycles*, *clocks*, *raw*, *frames*.

*waves*, *bytes*
	Waves in all engines (not known on GFX8), and the size of the file.

*engines*
	Each traced engine: *se*, *unit* (the CU or WGP whose instructions were
	traced), *bytes*, *waves*. If it dropped packets, *losses* says how often and
	*lost_ns* for how long in all.

*counters*
	*samples*; *wrapped*; *unmoved*, the names of counters that stayed 0; and
	*unknown*, with the *name* and *reason* of each that could not see the work.
	Those have no samples in the file.

*window*
	*start_ns* and *end_ns*, the span that all engines cover, from the GPU's own
	timestamps; *stopped_early*; *buffer_full* and *stop_ns*, only if a full
	buffer ended the window and the hardware ran on until then; *tries*;
	*retry_delay_ns*, how much later than the first the kept try began;
	*boottime_offset_ns*, CLOCK_BOOTTIME less CLOCK_MONOTONIC.

*clocks*
	*mode* (as the option, or free), *level_before*, and *before* and *during*,
	each with *shader_mhz* and *memory_mhz*.

*disturbed*
	Spans in which the capture's own calls may have stalled the target:
	*start_ns*, *end_ns*, *cause*.

*lost*
	Spans in which an engine dropped packets: *start_ns*, *end_ns*, *engine*.
	Past 128 for one engine, near ones are joined.

*cost*
	*allocation_ns*, the time taken to make the buffers. On a discrete GPU also
	*copy_bytes* and *copy_ns* of the copy out of VRAM, and *longest_copy_ns*,
	the longest that one of its jobs held the gfx ring.

*events*
	*count*: the draws and dispatches for which markers were inserted.

*code*
	*shaders* seen, *found*, and *reason* if the code of some is missing.

*jobs*
	The kernel jobs of the window, or *reason* if none were recorded. *rings*
	(*name*, *device*) and *processes* (*pid*, *name*); *list*, each with *ring*
	and *process* (indices), *tid*, *context*, *seqno*, *submit_ns*, *run_ns*,
	*start_ns* and *done_ns*, where one without *start_ns* is unmatched;
	*strays* (*step*, *time_ns*, *context*, *seqno*, *ring*); *covered_from_ns*,
	*lost_events*; *unknown*, the spans (*start_ns*, *end_ns*) in which events
	were lost; *evictions* (*time_ns*, *evicted_bytes*, *restored_bytes*); and
	*omitted*, the jobs past 32768, or in a watch 98304.

*watch*
	*start_ns*, *end_ns*; *trigger* (*kind*, *start_ns*, *end_ns*, *limit_ns*,
	*reason*); *blind*, the spans without a thread trace; *watched_ns*, *traced_ns*.

*marks*, *threads*
	The program's *frames* and *spans*, up to 16384 of each; and a watch's *list*
	of threads, with *samples* of their *running_ns* and *waiting_ns*.

# ERRORS

*org.freedesktop.DBus.Error.InvalidArgs*
	An option or the output is wrong.

*org.freedesktop.DBus.Error.AccessDenied*, *InteractiveAuthorizationRequired*
	Not authorised.

*org.freedesktop.DBus.Error.LimitsExceeded*
	A limit of *sqttd.conf*(5), which the message names.

*org.sqttd.Tracer1.Error.NoGpu*, *NoSuchProcess*, *Ambiguous*, *Idle*, *Busy*, *Unsupported*, *Cancelled*, *Failed*
	The message names the step and the cause.

# AUTHORISATION

Anyone but root needs the polkit action *org.sqttd.trace-own* for a process that
they could debug, and *org.sqttd.trace-any* for any other process, *all*, *force* and
*SelfTest*. Set the message's flag for interactive authorisation to allow a
password prompt.

# SEE ALSO

*sqttctl*(1), *sqttd*(8), *sqttd.conf*(5)
