/* SPDX-License-Identifier: MIT */
#pragma once

/* Writes the tokens of the benchmarks' inputs, bit by bit. Without a sink, it only counts them. */

#include <err.h>

#include "common/util/macro.h"
#include "rgp/capture.h"
#include "rgp/sink.h"

struct writer {
	struct rgp_sink *sink;
	uint64_t written, pending;
	unsigned n_pending;
	size_t n_buffered;
	uint32_t buffer[16384];
};

static inline void *must(void *pointer) {
	if (!pointer)
		errx(1, "out of memory");
	return pointer;
}

/* A made-up GFX11 chip, with 10 ns a tick and 25 cycles in each. */
static inline struct rgp_asic benchmark_asic(uint32_t engines) {
	return (struct rgp_asic){
		.present = true,
		.level = GFX11,
		.name = "benchmark input",
		.timestamp_hz = 100000000,
		.trace_shader_hz = 2500000000,
		.engines = engines,
		.cus_per_engine = 16,
		.simds_per_cu = 2,
		.waves_per_simd = 16,
		.vgprs_per_simd = 1536,
		.vgpr_step = 24,
	};
}

static inline void flush(struct writer *writer) {
	if (writer->sink)
		rgp_sink_put(writer->sink, writer->buffer, writer->n_buffered * sizeof(uint32_t));
	writer->n_buffered = 0;
}

/* At most 32 bits. */
static inline void put(struct writer *writer, uint64_t value, unsigned bits) {
	writer->pending |= (value & ((UINT64_C(1) << bits) - 1)) << writer->n_pending;
	writer->n_pending += bits;
	if (writer->n_pending < 32)
		return;
	writer->buffer[writer->n_buffered++] = writer->pending;
	writer->pending >>= 32;
	writer->n_pending -= 32;
	writer->written += sizeof(uint32_t);
	if (writer->n_buffered == ELEMENTSOF(writer->buffer))
		flush(writer);
}

static inline void put_long(struct writer *writer, uint64_t value, unsigned bits) {
	put(writer, value, MIN(bits, 32));
	if (bits > 32)
		put(writer, value >> 32, bits - 32);
}

/* Pads the stream to a whole line. */
static inline void finish(struct writer *writer) {
	while (writer->n_pending != 0 || writer->written % 32 != 0)
		put(writer, 0, 4);
	flush(writer);
}
