/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

/* What any scan learns about a stream. */
struct stream_summary {
	/* False for GFX8 and unknown formats, of which only `blank` is known. */
	bool decoded;
	/* Nothing but zeros, or no bytes at all. */
	bool blank;
	bool has_instructions;
	/* Those with a start, and those that were running when the trace began or whose start was
	 * lost. A preempted wave counts once. */
	uint64_t waves;
	uint64_t cycles;
	/* Marks of lost packets and tokens without a meaning, each with the byte offset of the
	 * first. */
	uint64_t losses, first_loss;
	uint64_t invalid, first_invalid;

	/* The rest takes following the waves, as trace/model/engine.h does. */

	/* It holds event or command buffer markers. */
	bool has_markers;
	/* Ends in a slot that was known to be vacant. Waves from before the trace and lost packets
	 * are not among them, so a sound stream has none. */
	uint64_t stray_ends;
	/* The waves that were resident when the stream ended. */
	uint64_t waves_at_end;
};

enum scan_path {
	SCAN_FASTEST,
	/* Without the instructions that not every processor has. */
	SCAN_PLAIN,
	/* By vectors up to so wide wherever the processor can, also where that is slower. */
	SCAN_AVX2,
	SCAN_AVX512,
	SCAN_PATHS,
};

/* How a scan splits its work, which never changes a result. Zeros choose well. */
struct scan_tuning {
	unsigned threads;
	size_t block_bytes;
	enum scan_path path;
};
