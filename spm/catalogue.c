/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "spm/formula.h"

struct entry {
	struct spm_counter counter;
	/* A raw counter: its event on GFX10, GFX10.3, GFX11 and GFX12, or 0. SQ stands for SQ_WGP
	 * from GFX11. */
	enum spm_block block;
	uint16_t events[4];
	struct formula formula;
};

/* clang-format off */
#define RAW(name, unit, block, gfx10, gfx10_3, gfx11, gfx12, description) \
	{{name, description, SPM_UNIT_##unit}, SPM_##block, {gfx10, gfx10_3, gfx11, gfx12}}
#define BUSIEST(name, block, gfx10, gfx10_3, gfx11, gfx12, description) \
	{{name, description, SPM_UNIT_CYCLES, .take_maximum = true}, SPM_##block, \
	 {gfx10, gfx10_3, gfx11, gfx12}}
#define DERIVED(name, unit, description, ...) \
	{{name, description, SPM_UNIT_##unit, .derived = true}, .formula = {__VA_ARGS__}}

static const struct entry entries[COUNTER_COUNT] = {
	[INSTRUCTION_HITS] = RAW("instruction_hits", ITEMS, SQ, 0x12c, 0x12c, 0x10e, 0x12e,
		"Instruction cache hits"),
	[INSTRUCTION_MISSES] = RAW("instruction_misses", ITEMS, SQ, 0x12d, 0x12d, 0x10f, 0x12f,
		"Instruction cache misses"),
	[INSTRUCTION_DUPLICATES] = RAW("instruction_duplicate_misses", ITEMS, SQ,
		0x12e, 0x12e, 0x110, 0x130, "Instruction cache misses on a line already being fetched"),
	[SCALAR_HITS] = RAW("scalar_hits", ITEMS, SQ, 0x14f, 0x14f, 0x126, 0x146,
		"Scalar cache hits"),
	[SCALAR_MISSES] = RAW("scalar_misses", ITEMS, SQ, 0x150, 0x150, 0x127, 0x147,
		"Scalar cache misses"),
	[SCALAR_DUPLICATES] = RAW("scalar_duplicate_misses", ITEMS, SQ, 0x151, 0x151, 0x128, 0x148,
		"Scalar cache misses on a line already being fetched"),
	[LDS_CONFLICTS] = RAW("lds_conflict_cycles", CYCLES, SQ, 0x11d, 0x11d, 0x100, 0x120,
		"Cycles lost to LDS bank conflicts"),
	[L0_REQUESTS] = RAW("l0_requests", ITEMS, TCP, 0x9, 0x9, 0x9, 0x9,
		"Requests to the vector caches (L0)"),
	[L0_MISSES] = RAW("l0_misses", ITEMS, TCP, 0x12, 0x12, 0x11, 0x11, "L0 misses"),
	[L1_REQUESTS] = RAW("l1_requests", ITEMS, GL1C, 0xe, 0xe, 0xe, 0,
		"Requests to the shader arrays' caches (L1)"),
	[L1_MISSES] = RAW("l1_misses", ITEMS, GL1C, 0x12, 0x12, 0x12, 0, "L1 misses"),
	[L2_REQUESTS] = RAW("l2_requests", ITEMS, GL2C, 0x3, 0x3, 0x3, 0x3,
		"Requests to the L2 cache"),
	[L2_MISSES] = RAW("l2_misses", ITEMS, GL2C, 0x23, 0x2b, 0x2b, 0x2a, "L2 misses"),
	[READS_32] = RAW("reads_32", ITEMS, GL2C, 0x59, 0x63, 0x63, 0x92,
		"32-byte reads from memory by L2"),
	[READS_64] = RAW("reads_64", ITEMS, GL2C, 0x5a, 0x64, 0x64, 0x93,
		"64-byte reads from memory by L2"),
	[READS_96] = RAW("reads_96", ITEMS, GL2C, 0x5b, 0x65, 0x65, 0,
		"96-byte reads from memory by L2"),
	[READS_128] = RAW("reads_128", ITEMS, GL2C, 0x5c, 0x66, 0x66, 0x94,
		"128-byte reads from memory by L2"),
	[READS_256] = RAW("reads_256", ITEMS, GL2C, 0, 0, 0, 0x95,
		"256-byte reads from memory by L2"),
	[WRITES] = RAW("writes", ITEMS, GL2C, 0x4b, 0x53, 0x53, 0x6c,
		"Writes to memory by L2, of 32 or 64 bytes"),
	[WRITES_64] = RAW("writes_64", ITEMS, GL2C, 0x4c, 0x55, 0x55, 0x72,
		"64-byte writes to memory by L2"),
	[VRAM_REQUESTS] = RAW("vram_requests", ITEMS, GCEA, 0x37, 0x37, 0x37, 0,
		"32-byte units read from or written to video memory"),
	[PCIE_REQUESTS] = RAW("pcie_requests", ITEMS, GCEA, 0x39, 0x39, 0x39, 0,
		"32-byte units read or written over PCIe"),
	/* Mesa takes these two from EA_CPWD, which serves the command processor and not L2. */
	[VRAM_READS] = RAW("vram_reads", ITEMS, EA_SE, 0, 0, 0, 0x3,
		"32-byte units read from video memory"),
	[VRAM_WRITES] = RAW("vram_writes", ITEMS, EA_SE, 0, 0, 0, 0x4,
		"32-byte units written to video memory"),
	[PCIE_READS] = RAW("pcie_reads", ITEMS, EA_SE, 0, 0, 0, 0x1,
		"32-byte units read over PCIe"),
	[PCIE_WRITES] = RAW("pcie_writes", ITEMS, EA_SE, 0, 0, 0, 0x2,
		"32-byte units written over PCIe"),
	[BUSY_CYCLES] = RAW("busy_cycles", CYCLES, CPF, 0x18, 0x18, 0x18, 0x18,
		"Cycles in which the command processor had work"),
	[MEMORY_BUSY_CYCLES] = BUSIEST("memory_busy_cycles", TA, 0xf, 0xf, 0xf, 0xf,
		"Busy cycles of the busiest vector memory unit"),
	[MEMORY_STALL_CYCLES] = BUSIEST("memory_stall_cycles", TCP, 0x24, 0x24, 0x27, 0x27,
		"Stalled cycles of the most stalled vector memory unit"),
	[WRITE_STALL_CYCLES] = BUSIEST("write_stall_cycles", GL2C, 0, 0, 0, 0x7a,
		"Cycles in which the most stalled L2 slice waited to write"),
	[RAY_BOX_FP16] = RAW("ray_box_nodes_fp16", ITEMS, TD, 0, 0x74, 0x74, 0x74,
		"Ray tests of half-precision box nodes"),
	[RAY_BOX_FP32] = RAW("ray_box_nodes_fp32", ITEMS, TD, 0, 0x75, 0x75, 0x75,
		"Ray tests of single-precision box nodes"),
	[RAY_TRIANGLES] = RAW("ray_triangle_nodes", ITEMS, TD, 0, 0x76, 0x76, 0x76,
		"Ray tests of triangle nodes"),

	[INSTRUCTION_HIT_RATE] = DERIVED("instruction_hit_rate", PERCENT,
		"Instruction fetches that hit the instruction cache",
		GROUP_CACHE, "Instruction cache hit", FORMULA_HITS_AND_MISSES,
		{{INSTRUCTION_HITS, 1}, {INSTRUCTION_MISSES, 1}, {INSTRUCTION_DUPLICATES, 1}}),
	[SCALAR_HIT_RATE] = DERIVED("scalar_hit_rate", PERCENT,
		"Scalar loads that hit the scalar cache",
		GROUP_CACHE, "Scalar cache hit", FORMULA_HITS_AND_MISSES,
		{{SCALAR_HITS, 1}, {SCALAR_MISSES, 1}, {SCALAR_DUPLICATES, 1}}),
	[L0_HIT_RATE] = DERIVED("l0_hit_rate", PERCENT, "Requests that hit the vector caches (L0)",
		GROUP_CACHE, "L0 cache hit", FORMULA_REQUESTS_AND_MISSES,
		{{L0_REQUESTS, 1}, {L0_MISSES, 1}}),
	[L1_HIT_RATE] = DERIVED("l1_hit_rate", PERCENT,
		"Requests that hit the shader arrays' caches (L1)",
		GROUP_CACHE, "L1 cache hit", FORMULA_REQUESTS_AND_MISSES,
		{{L1_REQUESTS, 1}, {L1_MISSES, 1}}),
	[L2_HIT_RATE] = DERIVED("l2_hit_rate", PERCENT, "Requests that hit the L2 cache",
		GROUP_CACHE, "L2 cache hit", FORMULA_REQUESTS_AND_MISSES,
		{{L2_REQUESTS, 1}, {L2_MISSES, 1}}),
	[LDS_CONFLICT_RATE] = DERIVED("lds_conflict_rate", PERCENT,
		"Busy time that a SIMD loses to LDS bank conflicts",
		GROUP_LDS, "LDS Bank Conflict", FORMULA_SHARE_PER_SIMD,
		{{BUSY_CYCLES, 1}, {LDS_CONFLICTS, 1}}, "LDS Busy Cycles"),
	[FETCH_BYTES] = DERIVED("fetch_bytes", BYTES, "Bytes that L2 read from memory",
		GROUP_BYTES, "Fetch size", FORMULA_SUM,
		{{READS_32, 32}, {READS_64, 64}, {READS_96, 96}, {READS_128, 128}, {READS_256, 256}}),
	[WRITE_BYTES] = DERIVED("write_bytes", BYTES, "Bytes that L2 wrote to memory",
		GROUP_BYTES, "Write size", FORMULA_SUM, {{WRITES, 32}, {WRITES_64, 32}}),
	[VRAM_BYTES] = DERIVED("vram_bytes", BYTES,
		"Bytes to and from video memory or the Infinity Cache",
		GROUP_BYTES, "Local video memory bytes", FORMULA_SUM,
		{{VRAM_REQUESTS, 32}, {VRAM_READS, 32}, {VRAM_WRITES, 32}}),
	[PCIE_BYTES] = DERIVED("pcie_bytes", BYTES, "Bytes over PCIe",
		GROUP_BYTES, "PCIe bytes", FORMULA_SUM,
		{{PCIE_REQUESTS, 32}, {PCIE_READS, 32}, {PCIE_WRITES, 32}}),
	[MEMORY_BUSY] = DERIVED("memory_busy", PERCENT,
		"Busy time in which the busiest vector memory unit was active",
		GROUP_SHARES, "Memory unit busy", FORMULA_SHARE,
		{{BUSY_CYCLES, 1}, {MEMORY_BUSY_CYCLES, 1}}, "Memory unit busy cycles"),
	[MEMORY_STALLED] = DERIVED("memory_stalled", PERCENT,
		"Busy time in which the most stalled vector memory unit waited",
		GROUP_SHARES, "Memory unit stalled", FORMULA_SHARE,
		{{BUSY_CYCLES, 1}, {MEMORY_STALL_CYCLES, 1}}, "Memory unit stalled cycles"),
	[WRITE_STALLED] = DERIVED("write_stalled", PERCENT,
		"Busy time in which the most stalled L2 slice waited to write",
		GROUP_SHARES, "WriteUnitStalled", FORMULA_SHARE,
		{{BUSY_CYCLES, 1}, {WRITE_STALL_CYCLES, 1}}, "Write unit stalled cycles"),
	[RAY_BOX_TESTS] = DERIVED("ray_box_tests", ITEMS, "Ray-box intersection tests",
		GROUP_RAYS, "Ray-box tests", FORMULA_SUM, {{RAY_BOX_FP16, 1}, {RAY_BOX_FP32, 1}}),
	[RAY_TRIANGLE_TESTS] = DERIVED("ray_triangle_tests", ITEMS,
		"Ray-triangle intersection tests",
		GROUP_RAYS, "Ray-triangle tests", FORMULA_SUM, {{RAY_TRIANGLES, 1}}),
};

static const char *const block_names[] = {
	"CPF", "IA", "VGT", "PA", "SC", "SPI", "SQ", "SX", "TA", "TD", "TCP", "TCC", "TCA", "DB", "CB",
	"GDS", "SRBM", "GRBM", "GRBM_SE", "RLC", "DMA", "MC", "CPG", "CPC", "WD", "TCS", "ATC",
	"ATC_L2", "MC_VM_L2", "GCEA", "RPB", "RMI", "UMCCH", "GE", "GL1A", "GL1C", "GL1CG", "GL2A",
	"GL2C", "CHA", "CHC", "CHCG", "GUS", "GCR", "PH", "UTCL1", "GE_DIST", "GE_SE", "DF_MALL",
	"SQ_WGP", "PC", "GL1XA", "GL1XC", "WGS", "EA_CPWD", "EA_SE", "RLC_USER",
};
/* clang-format on */

const char *spm_unit_name(unsigned unit) {
	static const char *const names[] = {
		"ratio", "percent", "cycles",    "milliseconds",
		"bytes", "items",   "kilobytes", "nanoseconds",
	};

	return unit < ELEMENTSOF(names) ? names[unit] : NULL;
}

const char *spm_block_name(unsigned block) {
	return block < ELEMENTSOF(block_names) ? block_names[block] : NULL;
}

unsigned spm_counter_count(void) {
	return COUNTER_COUNT;
}

const struct spm_counter *spm_counter_get(unsigned id) {
	assert(id < COUNTER_COUNT);
	return &entries[id].counter;
}

const struct formula *spm_formula(unsigned id) {
	assert(id >= RAW_COUNT && id < COUNTER_COUNT);
	return &entries[id].formula;
}

bool spm_counter_event(unsigned id, enum gfx_level level, struct spm_event *ret) {
	static const unsigned column[GFX_LEVEL_COUNT] = {
		[GFX10] = 0, [GFX10_3] = 1, [GFX11] = 2, [GFX11_5] = 2, [GFX12] = 3,
	};

	if (id >= RAW_COUNT || level < GFX10 || entries[id].events[column[level]] == 0)
		return false;
	ret->block = entries[id].block == SPM_SQ && level >= GFX11 ? SPM_SQ_WGP : entries[id].block;
	ret->event = entries[id].events[column[level]];
	return true;
}

spm_set spm_formula_inputs(unsigned id, enum gfx_level level) {
	const struct formula *formula = spm_formula(id);
	struct spm_event event;
	spm_set inputs = 0;

	for (const struct term *term = formula->terms; term->weight; term++)
		if (spm_counter_event(term->id, level, &event))
			inputs |= COUNTER_BIT(term->id);
		else if (formula->kind != FORMULA_SUM)
			return 0;
	return inputs;
}

spm_set spm_set_all(enum gfx_level level) {
	struct spm_event event;
	spm_set set = 0;

	for (unsigned id = 0; id < COUNTER_COUNT; id++)
		if (id < RAW_COUNT ? spm_counter_event(id, level, &event)
				   : spm_formula_inputs(id, level) != 0)
			set |= COUNTER_BIT(id);
	return set;
}

static int add_name(enum gfx_level level, const char *name, spm_set *set, struct error *error) {
	for (unsigned id = 0; id < COUNTER_COUNT; id++) {
		if (strcasecmp(name, entries[id].counter.name) != 0)
			continue;
		if (!(spm_set_all(level) & COUNTER_BIT(id)))
			return error_set(error, -EINVAL, "%s has no counter '%s'",
					 gfx_level_name(level), name);
		*set |= COUNTER_BIT(id) | (id >= RAW_COUNT ? spm_formula_inputs(id, level) : 0);
		return 0;
	}
	return error_set(error, -EINVAL, "unknown counter '%s'; 'sqttctl counters' lists them",
			 name);
}

static int add_event(const char *word, struct spm_events *events, struct error *error) {
	size_t length = strcspn(word, ":");
	const char *digits = word + length + 1;
	char *end;

	unsigned long number = strtoul(digits, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((unsigned char)*digits) || *end || number > UINT16_MAX)
		return error_set(error, -EINVAL, "'%s' is not an event such as TCP:0x12", word);
	if (events->count == SPM_MAX_EVENTS)
		return error_set(error, -EINVAL, "at most %d events can be given by number",
				 SPM_MAX_EVENTS);

	for (unsigned block = 0; block < ELEMENTSOF(block_names); block++)
		if (strlen(block_names[block]) == length &&
		    strncasecmp(word, block_names[block], length) == 0) {
			events->list[events->count++] = (struct spm_event){block, number};
			return 0;
		}
	return error_set(error, -EINVAL, "unknown block '%.*s' in '%s'", (int)length, word, word);
}

int spm_set_parse(enum gfx_level level, const char *names, spm_set *ret,
		  struct spm_events *ret_events, struct error *error) {
	static const char separators[] = ", \t\r\n";
	_cleanup_free_ char *copy = strdup(names);
	struct spm_events events = {0};
	spm_set set = 0;
	char *rest;

	if (!copy)
		return error_oom(error);
	for (char *word = strtok_r(copy, separators, &rest); word;
	     word = strtok_r(NULL, separators, &rest)) {
		int r = strchr(word, ':') ? add_event(word, &events, error)
					  : add_name(level, word, &set, error);
		if (r < 0)
			return r;
	}
	if (set == 0 && events.count == 0)
		return error_set(error, -EINVAL, "the list of counters is empty");
	*ret = set;
	*ret_events = events;
	return 0;
}

int spm_counter_find_event(enum gfx_level level, unsigned block, unsigned event) {
	struct spm_event found;

	for (int id = 0; id < RAW_COUNT; id++)
		if (spm_counter_event(id, level, &found) && found.block == block &&
		    found.event == event)
			return id;
	return -ENOENT;
}

int spm_counter_find_title(const char *title) {
	/* As Mesa misspells it. */
	if (strcasecmp(title, "Memory unity busy") == 0)
		return MEMORY_BUSY;
	for (int id = RAW_COUNT; id < COUNTER_COUNT; id++)
		if (strcasecmp(title, entries[id].formula.title) == 0)
			return id;
	return -ENOENT;
}

const char *spm_stored_curve_name(const char *title, enum gfx_level level, spm_set stored) {
	int id = spm_counter_find_title(title);

	if (id < 0)
		return title;
	/* Under this title Mesa, AMD's tools and release 0.1.0 store the traffic of EA_CPWD. */
	if (id == VRAM_BYTES && level >= GFX12 && !(stored & COUNTER_BIT(VRAM_READS)))
		return "cp_vram_bytes";
	return entries[id].counter.name;
}
