/* SPDX-License-Identifier: MIT */
#pragma once

/* The framing of the RDF container, and what its reader shares with the readers of its chunks. */

#include "rgp/reader.h"

#define RDF_VERSION 3

enum rdf_compression {
	RDF_STORED,
	RDF_ZSTD,
};

struct rdf_header {
	char magic[8];
	uint32_t version, reserved;
	uint64_t index_offset, index_size;
};
ON_DISK(rdf_header, 32);

struct rdf_entry {
	char name[16];
	uint8_t compression, reserved[3];
	uint32_t version;
	uint64_t header_offset, header_size, data_offset, data_size, expanded_size;
};
ON_DISK(rdf_entry, 64);

struct rdf_reader {
	struct reader *reader;
	/* Derived counters and their components share one numbering, by which this is indexed. */
	struct rgp_series *series;
	struct rgp_series *groups;
	size_t n_series, series_capacity, n_groups, groups_capacity;
	uint64_t groups_offset;
	/* The key of the GPU that was traced. A file may describe the machine's other GPUs too. */
	uint32_t gpu;
	bool calibrated;
};

struct rdf_kind {
	const char *name;
	uint32_t oldest_version, newest_version;
	/* Chunks come in any order, so those that depend on others are read in a second pass. */
	bool second_pass;
	int (*read)(struct rdf_reader *rdf, struct span header, struct span data);
};

/* NULL for a chunk that we have no use for. */
const struct rdf_kind *rdf_kind_find(const char *name);

/* Tells the derived counters from their components, once all are read. */
int rdf_finish_derived(struct rdf_reader *rdf);
void rdf_reader_done(struct rdf_reader *rdf);
