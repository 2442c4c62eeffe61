/* SPDX-License-Identifier: MIT */
#pragma once

/* Between the framing of the RDF container and the meaning of its chunks. */

#include "rgp/reader.h"

struct rdf_reader {
	struct reader *reader;
	/* Derived counters and their components share one numbering, by which this is indexed. */
	struct rgp_series *series;
	struct rgp_series *groups;
	size_t n_series, series_capacity, n_groups, groups_capacity;
	uint64_t groups_offset;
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
