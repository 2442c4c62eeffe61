/* SPDX-License-Identifier: MIT */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/isa/disasm/source_state.h"

#define MAX_DEPTH 256
#define MAX_NAME 1024
#define MAX_UNPACKED GIB

/* Damaged DWARF can repeat itself without end. Sound one takes a few steps for each of its bytes,
 * and a step for each word of code and each inlined call around it. */
#define STEPS_PER_BYTE 64

/* A range of code, of a function or else of a whole unit. */
struct debug_range {
	uint64_t start, end;
	Dwarf_Die die;
};

struct debug_ranges {
	struct debug_range *items;
	size_t count, capacity;
};

struct debug_object {
	void *image;
	Elf *elf;
	Dwarf *dwarf;
	/* By address. */
	struct debug_ranges functions, units;
	int64_t steps_left;
	bool noted;
};

/* Finds the lines of one shader. */
struct mapper {
	struct source_state *state;
	struct debug_object *object;
	const struct rgp_shader *code;
	Dwarf_Die unit;
	const char *directory;
	/* By word: its line, and at first a line of no file that has its function and caller. */
	const struct source_line **lines;
	struct source_line **known;
	size_t n_known, known_capacity;
	struct index_map known_map;
};

static void note_damage(struct source_state *state, struct debug_object *object,
			const struct rgp_shader *code, const char *why) {
	if (!TAKE(object->noted, true))
		source_note(state, "Source lines are missing for %.80s: %s.",
			    code->name ?: "a shader", why);
}

static int add_ranges(struct debug_object *object, struct debug_ranges *ranges, Dwarf_Die *die) {
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0;
	     object->steps_left-- > 0 && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		object->steps_left -= STEPS_PER_BYTE;
		if (!ARRAY_GROW(ranges->items, ranges->capacity, ranges->count + 1))
			return -ENOMEM;
		ranges->items[ranges->count++] = (struct debug_range){start, end, *die};
	}
	return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int add_functions(struct debug_object *object, Dwarf_Die *parent, unsigned depth) {
	Dwarf_Die die;

	if (depth == MAX_DEPTH || dwarf_child(parent, &die) != 0)
		return 0;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram && add_ranges(object, &object->functions, &die) < 0)
			return -ENOMEM;
		if ((tag == DW_TAG_namespace || tag == DW_TAG_module) &&
		    add_functions(object, &die, depth + 1) < 0)
			return -ENOMEM;
	} while (object->steps_left-- > 0 && dwarf_siblingof(&die, &die) == 0);
	return 0;
}

static int by_start(const void *a, const void *b) {
	return CMP(((const struct debug_range *)a)->start, ((const struct debug_range *)b)->start);
}

static int index_object(struct debug_object *object) {
	size_t header;
	Dwarf_Die unit;

	for (Dwarf_Off at = 0, next;
	     dwarf_nextcu(object->dwarf, at, &next, &header, NULL, NULL, NULL) == 0 && next > at;
	     at = next)
		if (dwarf_offdie(object->dwarf, at + header, &unit) &&
		    (add_ranges(object, &object->units, &unit) < 0 ||
		     add_functions(object, &unit, 0) < 0))
			return -ENOMEM;
	ARRAY_SORT(object->functions.items, object->functions.count, by_start);
	ARRAY_SORT(object->units.items, object->units.count, by_start);
	return 0;
}

/* The size of all sections once they are unpacked, as far as that is within the limit. */
static uint64_t unpacked_size(Elf *elf) {
	uint64_t size = 0;
	GElf_Chdr header;

	for (Elf_Scn *section = NULL;
	     size <= MAX_UNPACKED && (section = elf_nextscn(elf, section));)
		if (gelf_getchdr(section, &header))
			size += MIN(header.ch_size, MAX_UNPACKED + 1);
	return size;
}

/* Gives the reason if it fails. libelf writes to the image, and needs it aligned. */
static const char *open_object(struct debug_object *object, const struct rgp_debug *debug) {
	GElf_Ehdr header;

	object->image = malloc(debug->size);
	if (!object->image)
		return "out of memory";
	(void)elf_version(EV_CURRENT);
	object->elf = elf_memory(memcpy(object->image, debug->data, debug->size), debug->size);
	if (!object->elf || !gelf_getehdr(object->elf, &header))
		return "its code object is damaged";
	if (header.e_type == ET_REL)
		return "its code object is not linked";

	uint64_t unpacked = unpacked_size(object->elf);
	if (unpacked > MAX_UNPACKED)
		return "its DWARF unpacks to more than 1 GiB";
	object->steps_left = STEPS_PER_BYTE * (int64_t)(debug->size + unpacked);
	object->dwarf = dwarf_begin_elf(object->elf, DWARF_C_READ, NULL);
	if (!object->dwarf)
		return "its DWARF is damaged";
	return index_object(object) < 0 ? "out of memory" : NULL;
}

static struct debug_object *find_object(struct source_state *state, const struct rgp_shader *code) {
	uint64_t key = hash_add(0, (uintptr_t)code->debug.data);
	int index = index_map_get(&state->object_of_data, key);

	if (index >= 0)
		return state->objects[index];
	struct debug_object *object = source_keep(state, calloc(1, sizeof(*object)));
	if (!object || !ARRAY_GROW(state->objects, state->objects_capacity, state->n_objects + 1) ||
	    index_map_add(&state->object_of_data, key, (int)state->n_objects) < 0)
		return source_keep(state, NULL);
	state->objects[state->n_objects++] = object;

	const char *why = open_object(object, &code->debug);
	if (why)
		note_damage(state, object, code, why);
	return object;
}

static struct debug_range *find_range(const struct debug_ranges *ranges, uint64_t address) {
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && address < ranges->items[low - 1].end ? &ranges->items[low - 1] : NULL;
}

static const struct source_line *intern_line(struct mapper *mapper, struct source_line line,
					     bool copy_function) {
	uint64_t key = hash_add(hash_add(0, (uintptr_t)line.file), (uintptr_t)line.caller);

	key = hash_add(hash_add(key, line.number), (uintptr_t)line.function);
	int index = index_map_get(&mapper->known_map, key);
	if (index >= 0)
		return mapper->known[index];

	struct source_line *kept = source_keep(mapper->state, malloc(sizeof(*kept)));
	if (!kept || !ARRAY_GROW(mapper->known, mapper->known_capacity, mapper->n_known + 1) ||
	    index_map_add(&mapper->known_map, key, (int)mapper->n_known) < 0)
		return source_keep(mapper->state, NULL);
	*kept = line;
	if (line.function && copy_function)
		kept->function =
			source_keep(mapper->state, text_dup_sanitized(line.function, MAX_NAME));
	return mapper->known[mapper->n_known++] = kept;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name) {
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

/* `outer` is the scope that has the call, or NULL. */
static const struct source_line *enter_scope(struct mapper *mapper, Dwarf_Die *die,
					     const struct source_line *outer) {
	struct source_line scope = {.function = dwarf_diename(die)};
	Dwarf_Files *files;
	const char *path =
		outer && dwarf_getsrcfiles(&mapper->unit, &files, NULL) == 0
			? dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL)
			: NULL;
	struct source_file *file =
		path ? source_file_get(mapper->state, mapper->directory, path) : NULL;

	if (file)
		scope.caller =
			intern_line(mapper,
				    (struct source_line){file, number_of(die, DW_AT_call_line),
							 outer->function, outer->caller},
				    false);
	return intern_line(mapper, scope, true);
}

static void paint(struct mapper *mapper, Dwarf_Die *die, const struct source_line *scope) {
	uint64_t first = mapper->code->debug.address, n_words = mapper->code->size / 4;
	int64_t *steps_left = &mapper->object->steps_left;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0;
	     (*steps_left)-- > 0 && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		for (uint64_t word = (MAX(start, first) - first) / 4;
		     word < MIN((MAX(end, first) - first) / 4, n_words); word++, (*steps_left)--)
			mapper->lines[word] = scope;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void paint_calls(struct mapper *mapper, Dwarf_Die *parent, const struct source_line *scope,
			unsigned depth) {
	Dwarf_Die die;

	if (!scope || depth == MAX_DEPTH || dwarf_child(parent, &die) != 0)
		return;
	do {
		const struct source_line *inner = scope;
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine) {
			inner = enter_scope(mapper, &die, scope);
			paint(mapper, &die, inner);
		}
		if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
			paint_calls(mapper, &die, inner, depth + 1);
	} while (mapper->object->steps_left-- > 0 && dwarf_siblingof(&die, &die) == 0);
}

/* Gives whether any word has a line. */
static bool add_lines(struct mapper *mapper) {
	struct source_file *file = NULL;
	const char *last_path = NULL;
	bool found = false;

	for (size_t word = 0; word < mapper->code->size / 4; word++) {
		const struct source_line *scope = TAKE_PTR(mapper->lines[word]);
		Dwarf_Line *row =
			dwarf_getsrc_die(&mapper->unit, mapper->code->debug.address + word * 4);
		const char *path = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
		int number;

		if (!path || dwarf_lineno(row, &number) != 0 || number < 0)
			continue;
		if (TAKE(last_path, path) != path)
			file = source_file_get(mapper->state, mapper->directory, path);
		if (!file)
			break;
		mapper->lines[word] = intern_line(
			mapper,
			(struct source_line){file, number, scope ? scope->function : NULL,
					     scope ? scope->caller : NULL},
			false);
		found = true;
	}
	return found;
}

static void mapper_done(struct mapper *mapper) {
	free((void *)mapper->known);
	index_map_done(&mapper->known_map);
}

static void map_shader(struct source_state *state, const struct rgp_shader *code,
		       const struct source_line **lines) {
	struct debug_object *object = find_object(state, code);
	_cleanup_(mapper_done) struct mapper mapper = {state, object, code, .lines = lines};
	Dwarf_Attribute attribute;
	Dwarf_Lines *rows;
	size_t n_rows;

	if (!object || !object->dwarf)
		return;
	struct debug_range *function = find_range(&object->functions, code->debug.address);
	struct debug_range *range = function ?: find_range(&object->units, code->debug.address);
	if (!range || !dwarf_diecu(&range->die, &mapper.unit, NULL, NULL)) {
		note_damage(state, object, code, "its DWARF does not cover it, or is damaged");
		return;
	}
	if (dwarf_getsrclines(&mapper.unit, &rows, &n_rows) != 0) {
		note_damage(state, object, code, "its table of lines is damaged");
		return;
	}

	mapper.directory = dwarf_formstring(dwarf_attr(&mapper.unit, DW_AT_comp_dir, &attribute));
	if (function) {
		const struct source_line *scope = enter_scope(&mapper, &function->die, NULL);

		paint(&mapper, &function->die, scope);
		paint_calls(&mapper, &function->die, scope, 0);
	}
	if (!add_lines(&mapper) || object->steps_left <= 0)
		note_damage(state, object, code, "its DWARF is damaged");
}

const struct source_line *sources_find(struct sources *sources, const struct rgp_shader *code,
				       uint32_t offset) {
	struct source_state *state = (struct source_state *)sources;

	if (!code->debug.data || offset / 4 >= code->size / 4)
		return NULL;
	const struct source_line ***lines = &state->lines[code - state->model->code->shaders];
	if (!*lines) {
		*lines = source_keep(state, calloc(code->size / 4, sizeof(**lines)));
		if (!*lines)
			return NULL;
		map_shader(state, code, *lines);
	}
	return (*lines)[offset / 4];
}

struct sources *sources_new(const struct model *model) {
	_cleanup_free_ struct source_state *state = calloc(1, sizeof(*state));

	if (!state)
		return NULL;
	state->model = model;
	state->lines = calloc(model->code ? model->code->n_shaders + 1 : 1, sizeof(*state->lines));
	return state->lines ? &TAKE_PTR(state)->sources : NULL;
}

void sources_free(struct sources *sources) {
	struct source_state *state = (struct source_state *)sources;

	if (!state)
		return;
	FOREACH_ARRAY (object, state->objects, state->n_objects) {
		(void)dwarf_end((*object)->dwarf);
		(void)elf_end((*object)->elf);
		free((*object)->image);
		free((*object)->functions.items);
		free((*object)->units.items);
	}
	FOREACH_ARRAY (block, state->blocks, state->n_blocks)
		free(*block);
	index_map_done(&state->file_of_path);
	index_map_done(&state->object_of_data);
	free((void *)state->blocks);
	free((void *)state->objects);
	free((void *)state->files);
	free((void *)state->lines);
	free(state);
}
