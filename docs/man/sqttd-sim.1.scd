sqttd-sim(1)
; SPDX-License-Identifier: MIT

# NAME

sqttd-sim - run a command beside a simulated Radeon and sqttd

# SYNOPSIS

*sqttd-sim* [_options_] -- _command_...

# DESCRIPTION

*sqttd-sim* runs _command_ in a machine that has a simulated Radeon, a private
system bus with a stand-in polkit, the real *sqttd*(8), and a sample workload
that keeps the GPU busy. It needs no GPU and no privilege, and leaves no process
or file behind. Use it to try *sqttctl*(1), or to test a client of
*org.sqttd.Tracer1*(5).

The real libdrm and Mesa's RADV run on the simulated GPU. It executes command
buffers and writes trace tokens in the real formats, but it computes no results
and its timings are made up. Its name says "simulated", and so do its captures.

Whatever would hang, fault or harm a real machine is printed as a violation.

# OPTIONS

## The machine

*--chip* _name_|_file_
	A GPU: a built-in chip, which *--help* lists, or a file with the output of
	*sqttctl doctor --json*, of which the first GPU is taken, or with one GPU's
	"device" from it. Repeat it for up to 8 GPUs, at PCI addresses 0000:04:00.0,
	0000:05:00.0 and so on. Default: navi21.

*--kernel* _version_
	Behave as this release of Linux, from 5.10 on; *sqttd* needs 6.1. A version
	without a patch level stands for a late one of its series. Default: 6.18.

*--replay* _file.rgp_
	Make the first GPU produce the token streams of this capture. Without
	*--chip*, a chip that fits them is chosen.

*--rate* _n_
	Pad each engine's instruction trace to _n_ bytes a microsecond, so that buffers
	fill in time. Real GPUs reach 1900.

*--link-speed* _n_
	Make the command processor copy _n_ MB a second, as over a slow PCIe link.
	Default: 16 bytes a cycle.

*--power-level* _level_
	The level to start at, as power_dpm_force_performance_level names it.

*--fault* _name_
	Make the hardware fail in a way that internals/simulator.md lists. Repeatable.

*--grace-period* _ms_
	What a change of caller on a DRM file costs, from Linux 6.6.9. Default: 15.

*--isolation*
	Turn on amdgpu.enforce_isolation.

*--user-queue* _n_
	Set amdgpu.user_queue. With 2, GFX11 and later refuse submits.

*--no-ptrace*
	Forbid attaching, as Yama's scope 3 does.

*--other-gpu*
	Add another vendor's card, ahead of the Radeons.

*--no-gpu*, *--no-vgem*, *--no-tracefs*
	Leave that out.

## The programs

*--workloads* _n_
	Run _n_ sample workloads, up to 64. Default: 1.

*--workload* _'arguments'_
	Run a workload with these arguments. Repeat it for the second and later
	ones. See *WORKLOAD*.

*--config* _file_
	Give the daemon this *sqttd.conf*(5). The machine's own is never read.

*--no-daemon*
	Do not run the daemon.

*--polkit* _policy_
	What polkit answers: _allow_ (the default), _deny_, _deny-any_ or _deny-own_
	(only that action), _challenge_ (allow only a call that permits a password
	prompt), or _absent_. The daemon does not ask about root.

*--polkit-delay* _milliseconds_
	Let polkit take this long to answer.

*--kernel-only* _directory_
	Run only the GPU and the workloads, for a test machine with its own bus and
	daemon; see internals/simulator.md.

## Output

*--log-ibs* _directory_
	Save each command buffer that the daemon submits as raw dwords, from
	0000.bin upward.

*--truth* _file_
	Write down what the GPU really did while tracing, one JSON object a line.
	Further GPUs write to _file_.1 and so on.

*-v*, *--verbose*
	Show what the daemon, polkit and the workloads print. Otherwise that is shown only
	if one of them fails.

*-h*, *--help*
	Show a summary and the built-in chips.

*--version*
	Show the version.

# EXIT STATUS

The command's, or 128 plus the signal that ended it, except:

*1*
	The simulation could not start.

*2*
	Wrong usage.

*125*
	There was a violation, or the daemon or a workload failed.

*126*, *127*
	The command could not be run, or was not found.

# WORKLOAD

*--scene* frame|compute|queues
	Draws and dispatches as in a game (the default), three kernels, or work on
	two queues.

*--slower*
	The costliest kernel has other code and is 20% slower.

*--shader* _file_
	Run the first kernel of this code object in place of the costliest one. It
	must be for the GPU's generation, and for waves of 64. Nothing is computed:
	each loop runs eight times, and a call ends the wave.

*--vary* _seed_
	Cull meshes, skip passes and vary the CPU's time, by chance.

*--hitch* _at_:_length_[:_cause_]
	One slow frame, as in 7s:130ms. The causes are gpu (the default), other, fence,
	evict, running, starved and asleep. Repeatable.

*--pause* _ms_
	The CPU's time between two frames. Default: 1.

*--log* _file_
	Write a line of JSON for each frame, with *submit_ns*, *done_ns*, its number of
	*events*, and the width and height of its render *passes*.

*--uncounted*
	Clear COMPUTE_PERFCOUNT_ENABLE in each job, as Mesa does on GFX12 and AMD's
	own drivers do from GFX10.

*--reopens*
	Switch counting on in each job, as RADV 26 does while it traces itself.

*--rocm*
	Behave as a ROCm program, which attaching cannot see.

*--idle*, *--delay* _milliseconds_, *--run-for* _milliseconds_
	Submit nothing, wait before the work, or exit after it.

*--name* _name_, *--device* _path_
	The process's name, and its render node.

# ENVIRONMENT

The command gets *LD_PRELOAD*, *SQTTD_SIM_SOCKET*, *DBUS_SYSTEM_BUS_ADDRESS*, and
a *PATH* that has *sqttctl*. A program that loses them, or is linked statically,
sees the real machine.

# EXAMPLES

```
sqttd-sim --chip navi31 --workloads 2 -- bash
MESA_VK_WSI_DEBUG=sw,linear sqttd-sim --workloads 0 -- sqttctl capture -- vkcube
```

# SEE ALSO

*sqttctl*(1), *sqttd*(8), *org.sqttd.Tracer1*(5)
