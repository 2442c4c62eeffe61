/* SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <string.h>

#include "common/util/index_map.h"
#include "trace/tokens/targets.h"

/* The command processor writes it as each command buffer begins. */
#define REG_CP_VMID 0xa0da

/* DB_RENDER_CONTROL */
#define DB_CLEARS (3U << 0)
#define DB_COPIES_OR_RESUMMARIZES (7U << 2)
/* The MODE of CB_COLOR_CONTROL. From GFX11, 3 decompresses, as all higher ones do. */
#define CB_NORMAL 1
#define CB_RESOLVE 3
/* DB_DEPTH_VIEW before GFX12. They change within a render pass. */
#define DB_READ_ONLY (3U << 24)

/* Each colour target has one of each of those before N_COLOR_FIELDS. */
enum field {
	COLOR_BASE,
	COLOR_BASE_HIGH,
	COLOR_VIEW,
	COLOR_VIEW2,
	COLOR_INFO,
	COLOR_ATTRIB,
	COLOR_SIZE,
	N_COLOR_FIELDS,
	DEPTH_BASE = N_COLOR_FIELDS,
	DEPTH_BASE_HIGH,
	DEPTH_VIEW,
	DEPTH_INFO,
	STENCIL_INFO,
	DEPTH_SIZE,
	SCREEN_CORNER,
	WINDOW_CORNER,
	COLOR_CONTROL,
	RENDER_CONTROL,
	N_FIELDS,
};

/* For GFX9, for GFX10 and GFX11, and for GFX12: the address, and the step to the next target. */
static const struct {
	uint16_t address, step;
} registers[N_FIELDS][3] = {
	[COLOR_BASE] = {{0xa318, 15}, {0xa318, 15}, {0xa318, 9}},
	[COLOR_BASE_HIGH] = {{0xa319, 15}, {0xa390, 1}, {0xa390, 1}},
	[COLOR_VIEW] = {{0xa31b, 15}, {0xa31b, 15}, {0xa319, 9}},
	[COLOR_VIEW2] = {{0}, {0}, {0xa31a, 9}},
	[COLOR_INFO] = {{0xa31c, 15}, {0xa31c, 15}, {0xa3b0, 1}},
	[COLOR_ATTRIB] = {{0xa31d, 15}, {0xa31d, 15}, {0xa31b, 9}},
	[COLOR_SIZE] = {{0xa31a, 15}, {0xa3b0, 1}, {0xa31e, 9}},
	[DEPTH_BASE] = {{0xa014}, {0xa014}, {0xa00a}},
	[DEPTH_BASE_HIGH] = {{0xa015}, {0xa01c}, {0xa00b}},
	[DEPTH_VIEW] = {{0xa002}, {0xa002}, {0xa001}},
	[DEPTH_INFO] = {{0xa00e}, {0xa010}, {0xa006}},
	[STENCIL_INFO] = {{0xa00f}, {0xa011}, {0xa007}},
	[DEPTH_SIZE] = {{0xa007}, {0xa007}, {0xa005}},
	[SCREEN_CORNER] = {{0xa00d}, {0xa00d}, {0xa061}},
	[WINDOW_CORNER] = {{0xa082}, {0xa082}, {0xa082}},
	[COLOR_CONTROL] = {{0xa202}, {0xa202}, {0xa216}},
	[RENDER_CONTROL] = {{0xa000}, {0xa000}, {0xa000}},
};

/* The command processor writes these for a draw, an event or a command buffer. They are no state.
 */
static const uint16_t stateless[] = {0xa0d8, 0xa0d9, REG_CP_VMID, 0xa1f4, 0xa1f9,
				     0xa1fa, 0xa1fc, 0xa1fd,      0xa1fe, 0xa29d,
				     0xa29e, 0xa29f, 0xa2a2,      0xa2a4, 0xa2a5};

/* A slot holds one field of one target. */
#define SLOT(field, target) ((field)*MAX_COLOR_TARGETS + (target))
enum {
	N_SLOTS = SLOT(N_FIELDS, 0),
	SLOT_OTHER = N_SLOTS,
	SLOT_STATELESS,
};

struct shadow {
	uint32_t values[N_SLOTS];
	/* By field, with a bit for each target. `written` is since the last draw. */
	uint8_t known[N_FIELDS], written[N_FIELDS];
	uint8_t drawn_formats[MAX_COLOR_TARGETS];
	bool rolled, began, changed;
	int vmid;
	struct render_targets targets;
};

struct target_tracker {
	enum gfx_level level;
	uint8_t slots[CONTEXT_REGISTERS];
	struct shadow shadow;
};

const char *purpose_name(enum purpose purpose) {
	static const char *const names[] = {NULL,         "clear", "resolve",
					    "decompress", "copy",  "internal"};

	return names[purpose];
}

struct format_name color_format_name(struct color_format format) {
	static const char *const formats[32] = {
		[1] = "R8",      [2] = "R16",       [3] = "RG8",       [4] = "R32",
		[5] = "RG16",    [6] = "R11G11B10", [7] = "R10G11B11", [8] = "A2RGB10",
		[9] = "RGB10A2", [10] = "RGBA8",    [11] = "RG32",     [12] = "RGBA16",
		[14] = "RGBA32", [16] = "RGB565",   [17] = "RGB5A1",   [18] = "A1RGB5",
		[19] = "RGBA4",  [20] = "R24G8",    [21] = "R8G24",    [22] = "R32G8",
		[24] = "RGB9E5",
	};
	static const char *const types[8] = {"unorm", "snorm", "uscaled", "sscaled",
					     "uint",  "sint",  "srgb",    "float"};
	struct format_name name;

	if (formats[format.format])
		(void)snprintf(name.text, sizeof(name.text), "%s %s", formats[format.format],
			       types[format.number_type]);
	else
		(void)snprintf(name.text, sizeof(name.text), "format %u", format.format);
	return name;
}

struct format_name depth_format_name(const struct target_formats *formats) {
	static const char *const depths[4] = {"", "D16", "D24", "D32"};
	struct format_name name;

	(void)snprintf(name.text, sizeof(name.text), "%s%s", depths[formats->depth],
		       formats->stencil ? "S8" : "");
	return name;
}

void target_tracker_reset(struct target_tracker *tracker) {
	tracker->shadow = (struct shadow){.vmid = -1};
}

struct target_tracker *target_tracker_new(enum gfx_level level) {
	struct target_tracker *tracker = malloc(sizeof(*tracker));
	unsigned column = (level > GFX9) + (level >= GFX12);

	if (!tracker)
		return NULL;
	tracker->level = level;
	memset(tracker->slots, SLOT_OTHER, sizeof(tracker->slots));
	FOREACH_ARRAY (address, stateless, ELEMENTSOF(stateless))
		tracker->slots[*address - CONTEXT_BASE] = SLOT_STATELESS;
	for (enum field field = 0; field < N_FIELDS; field++) {
		unsigned address = registers[field][column].address;
		unsigned count = field < N_COLOR_FIELDS ? MAX_COLOR_TARGETS : 1;

		for (unsigned i = 0; address != 0 && i < count; i++)
			tracker->slots[address - CONTEXT_BASE + i * registers[field][column].step] =
				SLOT(field, i);
	}
	target_tracker_reset(tracker);
	return tracker;
}

void targets_want_registers(struct register_set *set) {
	memset(set->wanted + CONTEXT_BASE, true, CONTEXT_REGISTERS);
}

void target_tracker_write(struct target_tracker *tracker, struct token_register write) {
	unsigned offset = write.address - CONTEXT_BASE;
	struct shadow *shadow = &tracker->shadow;

	if (offset >= CONTEXT_REGISTERS || !token_queue_is_graphics(write.queue))
		return;

	unsigned slot = tracker->slots[offset];
	shadow->began |= write.address == REG_CP_VMID;
	shadow->rolled |= slot != SLOT_STATELESS;
	if (slot >= N_SLOTS)
		return;
	shadow->values[slot] = write.value;
	shadow->written[slot / MAX_COLOR_TARGETS] |= 1U << slot % MAX_COLOR_TARGETS;
	shadow->changed = true;
}

bool target_tracker_take_begin(struct target_tracker *tracker) {
	return TAKE(tracker->shadow.began, false);
}

static bool is_known(const struct shadow *shadow, enum field field, unsigned target) {
	return shadow->known[field] >> target & 1;
}

static uint32_t value_of(const struct shadow *shadow, enum field field, unsigned target) {
	return is_known(shadow, field, target) ? shadow->values[SLOT(field, target)] : 0;
}

static void limit_size(struct render_targets *targets, uint32_t width, uint32_t height) {
	if (width == 0 || height == 0)
		return;
	targets->width = MIN(targets->width ?: width, width);
	targets->height = MIN(targets->height ?: height, height);
}

static void add_identity(struct render_targets *targets, uint64_t address, uint64_t view) {
	targets->identity = hash_add(hash_add(targets->identity, address), view);
}

static void add_color(struct target_tracker *tracker, unsigned index) {
	struct shadow *shadow = &tracker->shadow;
	struct render_targets *targets = &shadow->targets;
	enum gfx_level level = tracker->level;
	uint32_t info = value_of(shadow, COLOR_INFO, index);
	uint32_t attrib = value_of(shadow, COLOR_ATTRIB, index);
	uint32_t size = value_of(shadow, COLOR_SIZE, index);
	uint8_t format = level >= GFX11 ? token_bits(info, 4, 0) : token_bits(info, 6, 2);

	/* A format without an address only tunes the hardware, as for drawing depth alone. */
	if (TAKE(shadow->drawn_formats[index], format) != format &&
	    !(shadow->written[COLOR_BASE] >> index & 1))
		shadow->known[COLOR_BASE] &= ~(1U << index);
	if (format == 0 || !is_known(shadow, COLOR_BASE, index))
		return;

	uint64_t address = (uint64_t)value_of(shadow, COLOR_BASE_HIGH, index) << 40 |
			   (uint64_t)value_of(shadow, COLOR_BASE, index) << 8;
	add_identity(targets, address,
		     (uint64_t)value_of(shadow, COLOR_VIEW2, index) << 32 |
			     value_of(shadow, COLOR_VIEW, index));
	if (is_known(shadow, COLOR_SIZE, index) && level >= GFX12)
		limit_size(targets, token_bits(size, 31, 16) + 1, token_bits(size, 15, 0) + 1);
	else if (is_known(shadow, COLOR_SIZE, index))
		limit_size(targets, token_bits(size, 27, 14) + 1, token_bits(size, 13, 0) + 1);

	if (targets->formats.n_colors == 0) {
		targets->color_address = address;
		if (is_known(shadow, COLOR_ATTRIB, index))
			targets->formats.samples = 1U
						   << (level >= GFX11 ? token_bits(attrib, 1, 0)
								      : token_bits(attrib, 14, 12));
	}
	targets->formats.colors[targets->formats.n_colors++] =
		(struct color_format){format, token_bits(info, 10, 8)};
}

static void add_depth(struct target_tracker *tracker) {
	struct shadow *shadow = &tracker->shadow;
	struct render_targets *targets = &shadow->targets;
	uint32_t info = value_of(shadow, DEPTH_INFO, 0), size = value_of(shadow, DEPTH_SIZE, 0);
	uint32_t view = value_of(shadow, DEPTH_VIEW, 0);
	bool depth = token_bits(info, 1, 0) != 0, stencil = value_of(shadow, STENCIL_INFO, 0) & 1;

	if ((!depth && !stencil) || !is_known(shadow, DEPTH_BASE, 0))
		return;
	add_identity(targets,
		     (uint64_t)value_of(shadow, DEPTH_BASE_HIGH, 0) << 32 |
			     value_of(shadow, DEPTH_BASE, 0),
		     tracker->level >= GFX12 ? view : view & ~DB_READ_ONLY);
	if (is_known(shadow, DEPTH_SIZE, 0))
		limit_size(targets, token_bits(size, 15, 0) + 1, token_bits(size, 31, 16) + 1);
	targets->formats.depth = token_bits(info, 1, 0);
	targets->formats.stencil = stencil;
	targets->formats.samples = targets->formats.samples ?: 1U << token_bits(info, 3, 2);
}

/* From GFX12, the corner lies inside the rectangle. */
static void add_scissor(struct target_tracker *tracker, enum field field) {
	struct shadow *shadow = &tracker->shadow;
	uint32_t corner = value_of(shadow, field, 0), inside = tracker->level >= GFX12;

	if (is_known(shadow, field, 0))
		limit_size(&shadow->targets, token_bits(corner, 15, 0) + inside,
			   token_bits(corner, 31, 16) + inside);
}

static void describe_targets(struct target_tracker *tracker) {
	struct shadow *shadow = &tracker->shadow;

	for (enum field field = 0; field < N_FIELDS; field++)
		shadow->known[field] |= shadow->written[field];
	shadow->targets = (struct render_targets){0};
	for (unsigned i = 0; i < MAX_COLOR_TARGETS; i++)
		add_color(tracker, i);
	add_depth(tracker);
	add_scissor(tracker, SCREEN_CORNER);
	add_scissor(tracker, WINDOW_CORNER);
	memset(shadow->written, 0, sizeof(shadow->written));
}

static enum purpose find_purpose(const struct target_tracker *tracker) {
	uint32_t mode = token_bits(value_of(&tracker->shadow, COLOR_CONTROL, 0), 6, 4);
	uint32_t depth = value_of(&tracker->shadow, RENDER_CONTROL, 0);

	if (mode == CB_RESOLVE && tracker->level < GFX11)
		return PURPOSE_RESOLVE;
	if (mode > CB_NORMAL || (depth & DB_COPIES_OR_RESUMMARIZES))
		return PURPOSE_DECOMPRESS;
	return depth & DB_CLEARS ? PURPOSE_CLEAR : PURPOSE_NONE;
}

struct draw_state target_tracker_draw(struct target_tracker *tracker, int vmid) {
	struct shadow *shadow = &tracker->shadow;
	struct draw_state state = {
		.rolls_context = TAKE(shadow->rolled, false),
		.binds_targets = shadow->written[COLOR_BASE] || shadow->written[DEPTH_BASE],
	};

	/* Another process counts on cleared registers, and the clearing is not logged. */
	if (TAKE(shadow->vmid, vmid) != vmid) {
		memset(shadow->known, 0, sizeof(shadow->known));
		shadow->changed = true;
	}
	if (TAKE(shadow->changed, false))
		describe_targets(tracker);
	if (shadow->targets.identity != 0 || shadow->targets.width != 0)
		state.targets = &shadow->targets;
	state.purpose = find_purpose(tracker);
	return state;
}
