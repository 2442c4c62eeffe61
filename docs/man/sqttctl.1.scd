sqttctl(1)

; SPDX-License-Identifier: MIT

# NAME

sqttctl - capture and analyse thread traces and counters of AMD GPUs

# SYNOPSIS

*sqttctl* _command_ [_options_]

# DESCRIPTION

*sqttctl* asks *sqttd*(8) to trace a running program into a Radeon GPU Profiler
file (.rgp), and checks, analyses, compares and exports such files, whoever made
them. Reading needs no service, GPU or privilege. A build without the service
has only the commands under *READING*.

The manual, in share/doc/sqttctl or share/doc/sqttd, explains the output. Begin
with tutorial.md.

# OPTIONS

*-h*, *--help*
	List the commands; after a command, its options.

*--version*
	Show the version.

A _time_ needs a unit: ns, us, ms, s, min or h. So does a _size_: B, KiB, MiB or
GiB. An _address_ is a GPU's PCI address, as *gpus* lists it.

A file gets its name only once it is whole. A command that fails or is
interrupted leaves none, and an older file of that name as it was.

# CAPTURING

## capture [OPTIONS] [-- PROGRAM [ARGUMENT...]]

Record a window of thread trace and counters. With no target, take your busiest
GPU process that is no compositor. With a _program_, start it untouched and
attach once it keeps the GPU busy. Ctrl-C ends the window and keeps what is
there, or the try before it; a second one keeps nothing. *sqttd.conf*(5) can
change the defaults.

*--pid* _n_, *--name* _name_
	The target, by its id, or by its comm or the last part of its argv[0].

*--all*
	Every process on the GPU, ROCm too. Experimental.

*--gpu* _address_
	The GPU. Default: the target's.

*--client* _n_
	One DRM client of a process that has several.

*--duration* _time_
	The window. If a buffer fills first, the capture is taken again. Default: 100ms, or until a buffer is full.

*--frames* _n_
	Instead, a window that holds at least _n_ whole frames, up to 10000. One that
	holds too few is taken again, longer.

*--delay* _time_
	Wait this long before each capture.

*--count* _n_
	Capture _n_ times, into _file_-1.rgp, _file_-2.rgp and so on.

*--instructions*, *--no-instructions*
	Record instruction timing, for *isa*, or do not (the default). GFX8 and GFX9
	always do.

*--buffer-size* _size_
	The trace buffer of each engine. It is never grown, and what fits is kept.
	Default: 64MiB; more for a long window, and less if VRAM is short.

*--engines* _list_
	The shader engines to trace, such as 0,2-3. Default: all.

*--raw*
	Insert no events and read no shader code.

*--no-jobs*
	Do not record the kernel's jobs.

*--clocks* peak|standard|min-shader|min-memory
	How the clocks are pinned during the capture. Default: peak.

*--reset-clock-limits*
	Go on although clock settings that were made by hand, and cannot be read back,
	will be lost. It needs no further right.

*--force*
	Go on although this kernel or another profiler makes it a risk.

*--counters* _list_, *--no-counters*
	Record only these counters, or none. Each is a name from *counters*, or an
	event such as TCP:0x12. Default: all, from GFX10 on, or fewer in a long window.
	A window too long for those that were named is refused.

*--counters-only*
	Record no thread trace. Covers the whole GPU.

*--interval* _time_
	The time between counter samples, or 32 to 65535 clocks as in 4096cycles.
	Default: scaled to the window.

*-o*, *--output* _file_
	Default: PROGRAM-TIME.rgp. The result goes to _file_.json too.

*--json*
	Print each result as a line of JSON.

*-v*, *--verbose*
	Show on standard error each step, each kernel call with its result and time,
	and the registers that were read back.

*--debug-dir* _dir_
	Keep that log and all else that a bug report needs in _dir_, which must be new
	or empty.

## watch [OPTIONS] [-- PROGRAM [ARGUMENT...]]

Keep the last seconds of a process's kernel jobs, and save them when a frame is
far slower than its neighbours, or on Enter.

*--when* _trigger_
	Fire for 'frame>50ms', 'job>20ms' or 'gap>30ms' instead, or never. Repeatable.

*--keep* _time_
	How much to save from before the trigger. Default: 10s.

*--count* _n_, *--duration* _time_
	End after _n_ files (1), or after this long at the latest.

*--trace*
	Also keep counters and a thin thread trace, to name the pass and the shader.
	It pins the clocks, and ends after 5 minutes.

*--save*
	Fire your running watches, or those of a target, and exit.

*--pid*, *--name*, *--all*, *--gpu*, *--client*, *-o*, *--output*, *--json*, *-v*, *--verbose*
	As for *capture*.

*--buffer-size*, *--engines*, *--raw*, *--counters*, *--no-counters*, *--interval*, *--clocks*, *--reset-clock-limits*, *--force*
	The same, with *--trace*.

## run [OPTIONS] -- PROGRAM [ARGUMENT...]

Start a Vulkan or OpenGL program with Mesa's own tracing armed, trigger it, and
collect the file, which has the API's names and labels. Needs no service. The
exit status is the program's, unless that is 0.

*--enter*
	Capture a frame for each Enter, and give the program no input. The default on a
	terminal.

*--delay* _time_
	Capture the first frame after this long. The default elsewhere, with 1s.

*--frame* _n_[-_m_]
	Capture frame _n_, or with RADV those from _n_ to _m_.

*--frames* _n_
	Capture _n_ frames at each trigger, up to 500, with a file for each.

*--submit* _n_[-_m_]
	Keep these queue submits, counted from 1 and at most 500. RADV only.

*-o*, *--output* _file_
	Default: PROGRAM-TIME.rgp. Several become _file_-N.rgp.

*--buffer-size* _size_
	The trace buffer of each engine.

*--instructions*, *--no-instructions*
	Record instruction timing (the default), or do not.

*--no-counters*
	Leave out the counters.

*--shader-log* _file_
	Have Mesa print its shaders, and give them the names that it prints. _file_
	takes the program's standard error. Shaders are then not cached.

*--driver* radv|radeonsi
	Arm only this driver. For radeonsi, every Radeon's clocks are pinned.

*--gpu* _address_
	Run the program on this GPU, through DRI_PRIME, and leave the others alone.

*--reset-clock-limits*
	Go on although a GPU's power level was set by hand. It becomes auto.

*--json*
	Print each result as a line of JSON.

## stat [OPTIONS]

Count the whole GPU's work over a short window and print the totals: once, or as
a line for each window. Needs GFX10 or later.

*--every* _time_
	Repeat at this period, until Ctrl-C.

*--count* _n_
	Repeat _n_ times, by default every second.

*--raw*
	Show the hardware's own counts too.

*--duration* _time_, *--counters* _list_, *--interval* _time_, *--clocks* _mode_, *--gpu* _address_
	As for *capture*.

*--reset-clock-limits*, *--force*, *-v*, *--verbose*
	As for *capture*.

*--json*
	Print each window as a line of JSON.

## gpus [OPTIONS]

List the AMD GPUs, and whether each can be traced.

*--json*
	Print JSON.

## ps [OPTIONS]

List the processes that have an AMD GPU open, and how busy they kept it over the
last tenth of a second.

*--json*
	Print JSON.

## counters [OPTIONS]

List a GPU's counters, with their units and meanings.

*--gpu* _address_
	The GPU, where there are several.

*--json*
	Print JSON.

## doctor [OPTIONS]

For each GPU and each way to capture, say whether it is ready, what blocks it,
and the remedy. Also say where to report bugs. Exits with 1 unless *capture*
can attach on some GPU.

*--json*
	Print JSON for a bug report, with no personal data.

## selftest [OPTIONS]

Try each way to capture on a tiny dispatch, safest test first. Asks before the
tests that could hang the GPU. Exits with 1 if a test failed or none ran.

*--gpu* _address_
	The GPU, where there are several.

*-y*, *--yes*
	Run the risky tests too, without asking.

*--safe*
	Run only the safe ones, without asking.

*--reset-clock-limits*, *--force*, *-v*, *--verbose*, *--debug-dir* _dir_
	As for *capture*.

*--json*
	Print JSON.

# READING

A _file_ is a .rgp, a raw stream (.sqtt, .att) or a folder from rocprofv3 --att.
Except with *diff* and *view*, it can also be several raw streams. *report*,
*export* and *view* also take a kernel job trace. The content decides, not the
name, and - is standard input. *NARROWING* lists the shared options.

## check [OPTIONS] FILE

Say whether a capture is complete, truncated, lossy or empty. Damage is named by
chunk, offset and reason.

*--chunks*
	List the container's chunks too.

*--json*
	Print JSON.

## report [OPTIONS] FILE

Show the frames, a typical one pass by pass, the costliest shaders and the idle
time.

*--by* frame|pass|shader|label|event|counter|job
	Print one table in full.

*--top* _n_
	Show _n_ rows in each table.

*--gaps-of* _pid_
	List the gaps in this process's kernel jobs.

*--keep-disturbed*
	Count what the capture itself may have slowed.

*--json*
	Print every table in full, as JSON.

Also *--shader*, *--label*, *--from*, *--to*, *--frame*, *--process*,
*--names-from* and *--source-dir*.

## isa [OPTIONS] FILE

Show the instructions on which waves spent their time, in shader cycles. The
capture must have instruction timing.

*--by* instruction|line
	Rank instructions (the default), or source lines.

*--source*
	Show the source files with their costs beside them.

*--wave* _which_
	Show one wave's instructions in time: typical, slowest, its number, or all.

*--sort* exposed|latency|stall|idle|hits|address
	Rank by that figure, highest first; the default is exposed. With address,
	list the whole code of each shader in order.

*--top* _n_
	Show _n_ rows. Default: 25 of a ranking in text, otherwise all.

*--json*
	Print JSON.

Also *--shader*, *--label*, *--from*, *--to*, *--frame*, *--process*,
*--names-from* and *--source-dir*.

## waves [OPTIONS] FILE

Print one line of CSV for each wave: where it ran, when, and for which event.

Takes *--shader*, *--label*, *--from*, *--to*, *--frame* and *--process*.

## diff [OPTIONS] OLD NEW

Compare the GPU time of the mean frame, and explain the change by pass and by
shader. Files without frames are compared as wholes, if they hold the same work.
Exits with 4 for a regression, and with 3 if the files prove nothing.

*--vs*
	Stands between the sides when they have several files, whose frames are
	pooled.

*--threshold* _p_%
	A frame or a shader that is clearly slower by more is a regression. Default:
	10%.

*--budget* _time_
	Fail if the mean frame clearly takes longer on the GPU. This needs no _old_
	file. Exactly two files are still _old_ and _new_, unless *--vs* precedes
	both.

*--min-share* _p_%
	Judge no shader by itself that has less of the GPU's time. Default: 1%.

*--min-paired* _p_%
	Do not pass with less of the time paired. Default: 80% without frames, and
	otherwise 0%.

*--pair* _old_=_new_
	Pair these two groups, each named as for *--shader* or *--label*. Repeatable.

*--markdown*
	Print a summary for a CI job's page.

*--json*
	Print JSON.

Also *--process*, *--names-from* and *--source-dir*. *--shader* and *--label* keep
the matching pairs, whose cost then counts as the frame's time.

## annotate [OPTIONS] FILE -o OUT

Find the draws and dispatches in a trace that has no markers, and insert those
that a driver would have written. No wave's time moves.

*-o*, *--output* _out_
	The file to write, which may be _file_ itself.

*--plain*
	Leave sqttd's result out of _out_, which then holds only what a driver writes.
	The result is saved as _out_.json alone.

## export [OPTIONS] FILE -o OUT

Convert a file for another program.

*-o*, *--output* _out_
	Where to write; - is standard output.

*--format* perfetto|sysprof|html|csv|folded|elf
	By default, as _out_ ends in .pftrace, .syscap, .html, .csv, .folded or .elf.
	Folded stacks are for flame graphs, and elf is a shader's code object.

*--wave* _which_
	For Perfetto, the instructions and states of waves, chosen as with *isa*.

*--table* events|frames|passes|counters|jobs|waves
	The rows of a CSV. Default: events.

Also *--from*, *--to*, *--frame*, *--process*, *--names-from* and *--source-dir*.
*--shader* and *--label* narrow folded, elf and *--wave*.

## view [OPTIONS] FILE [NEW]

Write one page that works offline, and open it with *xdg-open*(1). With two
captures, the page shows the old one and the new one as *diff* pairs them. A
regression does not change the exit code.

*-o*, *--output* _page_
	Where to write it. Default: _file_.html, or _new_.diff.html.

*--pair* _old_=_new_
	As for *diff*.

Also *--process*, *--names-from*, *--source-dir* and, for one file, *--from*,
*--to* and *--frame*.

# NARROWING

*--shader* _text_
	Only the shader with this id or address, or with _text_ in its name.

*--label* _text_
	Only what lies under a label with _text_ in its path.

*--from* _time_, *--to* _time_
	Only this window, counted from the trace's start. A trace without a clock
	takes cycles, as in 5000cycles.

*--frame* _n_[-_m_]
	Instead, only these frames, counted from 0 as *report* numbers them.

*--process* _name_|_pid_
	Whose frames to find, in a trace of the whole GPU. Default: the target, or
	else the busiest program.

*--names-from* _file_
	Take shaders' names and source lines from a capture, a folder, a code
	object, Mesa's log of shaders, or lines of an id and a name. Repeatable.

*--source-dir* _dir_
	Look here first for source files that have moved. Repeatable.

# EXIT STATUS

*0*
	Done.

*1*
	Failed.

*2*
	Wrong usage.

*3*
	Written or read, but the capture is not complete; or a kernel job trace has
	lost events, or lacks one kind.

*4*
	*diff* found a regression.

*5*
	Not authorised.

Under *--json*, every command prints a failure on standard output too, as one
line with the keys *schema*, *error* and *message*. *error* is the last part of an
error's name in *org.sqttd.Tracer1*(5), such as NoSuchProcess or AccessDenied;
InvalidArgs for wrong usage; Unreachable without the service; otherwise Failed.

# ENVIRONMENT

*SQTTCTL_LLVM*
	The libLLVM.so that disassembles, of version 19 or later.

*RADV_PROFILE_PSTATE*
	The level that *run* holds: peak (the default), standard, min_sclk or min_mclk.

*NO_COLOR*
	If not empty, print no colours on a terminal.

# FILES

_NAME_.rgp.json
	A copy of the capture's result, for scripts; see *org.sqttd.Tracer1*(5).

# SEE ALSO

*sqttd*(8), *sqttd-sim*(1), *sqttd.conf*(5), *org.sqttd.Tracer1*(5)
