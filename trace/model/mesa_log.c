/* SPDX-License-Identifier: MIT */
#include "trace/model/mesa_log.h"

#include <ctype.h>
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/index_map.h"
#include "common/util/text.h"
#include "rgp/instruction.h"

#define NIR_HEADING "shader: MESA_SHADER_"
#define MAX_LINE 1024
#define MAX_REPEATED_WORDS MIB

/* A driver prints a module's SPIR-V, then its NIR, then the code. Several can be under way, of one
 * pipeline or on several threads, and only their kinds tell them apart. */
enum kind {
	KIND_COMPUTE,
	KIND_FRAGMENT,
	KIND_GEOMETRY,
	KIND_OTHER,
	KINDS,
};

struct name {
	char text[128];
};

/* The shaders of one kind that have begun a step and not yet the next. */
struct waiting {
	unsigned count;
	/* Empty unless all have the same. */
	struct name name;
};

struct reader {
	struct loans *loans;
	enum {
		IN_OTHER,
		IN_SPIRV,
		IN_NIR,
		IN_CODE
	} section;
	/* Of the section. */
	enum kind kind;
	struct name name;
	bool has_entry, has_file;
	uint64_t hash;

	struct waiting modules[KINDS], programs[KINDS];
	/* radeonsi repeats the hash of the source before the code, which settles all doubt. */
	uint64_t code_hash;
	struct index_map by_hash;
	struct name *names;
	size_t names_capacity;

	uint32_t *words;
	size_t n_words, words_capacity;
};

static void reader_done(struct reader *reader) {
	index_map_done(&reader->by_hash);
	free(reader->names);
	free(reader->words);
}

static void set_name(struct name *name, const char *text, size_t length) {
	(void)snprintf(name->text, sizeof(name->text), "%.*s", (int)length, text);
}

static void join(struct waiting *waiting, const struct name *name) {
	if (waiting->count++ == 0)
		waiting->name = *name;
	else if (!streq(waiting->name.text, name->text))
		waiting->name.text[0] = '\0';
}

static struct name leave(struct waiting *waiting) {
	if (waiting->count == 0)
		return (struct name){""};
	waiting->count--;
	return waiting->name;
}

/* Takes SPIR-V's word for a stage, or NIR's. */
static enum kind kind_of(const char *stage) {
	if (startswith(stage, "GLCompute") || startswith(stage, "COMPUTE"))
		return KIND_COMPUTE;
	if (strncasecmp(stage, "frag", 4) == 0)
		return KIND_FRAGMENT;
	return strncasecmp(stage, "vertex", 6) == 0 || strncasecmp(stage, "tess", 4) == 0 ||
			       strncasecmp(stage, "geom", 4) == 0 ||
			       strncasecmp(stage, "mesh", 4) == 0
		       ? KIND_GEOMETRY
		       : KIND_OTHER;
}

static int end_nir(struct reader *reader) {
	struct name module = leave(&reader->modules[reader->kind]);
	const struct name *name = reader->name.text[0] ? &reader->name : &module;

	join(&reader->programs[reader->kind], name);
	if (reader->hash == 0)
		return 0;
	size_t known = reader->by_hash.count;
	int index = index_map_number(&reader->by_hash, reader->hash);
	if (index < 0 || !ARRAY_GROW(reader->names, reader->names_capacity, known + 1))
		return -ENOMEM;
	if ((size_t)index == known)
		reader->names[index] = *name;
	return 0;
}

static struct name name_of_code(struct reader *reader, const struct rgp_walk *walk) {
	enum kind kind = walk->exports_pixels     ? KIND_FRAGMENT
			 : walk->exports_vertices ? KIND_GEOMETRY
						  : KIND_COMPUTE;

	if (reader->code_hash != 0) {
		int index = index_map_get(&reader->by_hash, TAKE(reader->code_hash, 0));

		return index >= 0 ? reader->names[index] : (struct name){""};
	}
	/* Other stages need not export anything either. */
	for (enum kind other = KIND_FRAGMENT; kind == KIND_COMPUTE && other < KINDS; other++) {
		if (reader->programs[other].count == 0)
			continue;
		reader->programs[KIND_COMPUTE].name.text[0] = reader->programs[other].name.text[0] =
			'\0';
		kind = reader->programs[KIND_COMPUTE].count > 0 ? kind : other;
	}
	struct name name = leave(&reader->programs[kind]);
	/* Several stages before the pixels can be one program. */
	if (kind >= KIND_GEOMETRY)
		reader->programs[kind].count = 0;
	return name;
}

static int end_code(struct reader *reader) {
	enum gfx_level level = reader->loans->model->gpu.level;
	const uint8_t *code = (const uint8_t *)reader->words;
	size_t size = TAKE(reader->n_words, 0) * sizeof(*reader->words);

	if (size == 0)
		return 0;
	struct rgp_walk walk = rgp_shader_walk(level, code, size);
	struct name name = name_of_code(reader, &walk);
	if (!name.text[0])
		return 0;
	return loans_add(reader->loans,
			 (struct loan){rgp_shader_id(level, code, size), 64, name.text},
			 sizeof(name.text));
}

static int begin_section(struct reader *reader, unsigned section) {
	int r = 0;

	if (reader->section == IN_SPIRV && reader->has_entry)
		join(&reader->modules[reader->kind], &reader->name);
	else if (reader->section == IN_NIR)
		r = end_nir(reader);
	else if (reader->section == IN_CODE)
		r = end_code(reader);
	reader->section = section;
	reader->name.text[0] = '\0';
	reader->has_entry = reader->has_file = false;
	reader->hash = 0;
	return r;
}

/* An entry point with a name of its own goes before the file. Of several entry points, the log does
 * not say which is compiled. */
static void read_spirv(struct reader *reader, const char *line) {
	const char *quote = strchr(line, '"'), *stage = startswith(line, "OpEntryPoint ");
	size_t length = quote ? strcspn(++quote, "\"") : 0;

	if (stage && quote && TAKE(reader->has_entry, true)) {
		reader->name.text[0] = '\0';
		reader->has_file = true;
	} else if (stage && quote) {
		reader->kind = kind_of(stage);
		reader->has_file = !startswith(quote, "main\"");
		set_name(&reader->name, quote, reader->has_file ? length : 0);
	} else if (line[0] == '%' && strstr(line, " = OpString \"") &&
		   !TAKE(reader->has_file, true)) {
		size_t start = length;

		while (start > 0 && quote[start - 1] != '/' && quote[start - 1] != '\\')
			start--;
		set_name(&reader->name, quote + start, length - start);
	}
}

/* 0 for a line without a hash, and for one of zeros. */
static uint64_t hash_of(const char *line) {
	const char *digits = strchr(line, '{');

	if (!startswith(line, "source_") || !digits || !strpbrk(digits, "123456789abcdef"))
		return 0;
	return hash_add(0, rgp_hash_bytes(RGP_HASH_START, digits, strlen(digits)));
}

/* An instruction ends in "; be800003 0000ffff". */
static int read_code(struct reader *reader, const char *line) {
	const char *next = strrchr(line, ';');

	for (next = next ? next + 1 : "";
	     next[0] == ' ' && strspn(next + 1, "0123456789abcdefABCDEF") == 8; next += 9) {
		if (!ARRAY_GROW(reader->words, reader->words_capacity, reader->n_words + 1))
			return -ENOMEM;
		reader->words[reader->n_words++] = strtoul(next, NULL, 16);
	}
	return 0;
}

/* ACO prints a run of equal instructions once. */
static int repeat_code(struct reader *reader, size_t length, unsigned long times) {
	const unsigned long most = 4096;

	if (length == 0 || length > reader->n_words || times > most ||
	    reader->n_words > MAX_REPEATED_WORDS)
		return 0;
	if (!ARRAY_GROW(reader->words, reader->words_capacity, reader->n_words + length * times))
		return -ENOMEM;
	for (size_t i = 0; i < length * times; i++, reader->n_words++)
		reader->words[reader->n_words] = reader->words[reader->n_words - length];
	return 0;
}

static int read_line(struct reader *reader, const char *line, size_t *last_length) {
	const char *rest;

	if (streq(line, "; SPIR-V"))
		return begin_section(reader, IN_SPIRV);
	if ((rest = startswith(line, NIR_HEADING))) {
		int r = begin_section(reader, IN_NIR);

		reader->kind = kind_of(rest);
		return r;
	}
	if (streq(line, "SHADER KEY"))
		return begin_section(reader, IN_OTHER);
	/* radeonsi's program is in parts, which lie end to end. */
	if (streq(line, "disasm:") || (reader->section != IN_CODE && startswith(line, "Shader ") &&
				       strstr(line, " disassembly:")))
		return begin_section(reader, IN_CODE);

	if (reader->section == IN_SPIRV) {
		read_spirv(reader, line);
	} else if (reader->section == IN_NIR) {
		reader->hash = reader->hash ?: hash_of(line);
		if ((rest = startswith(line, "label: ")))
			set_name(&reader->name, rest, strlen(rest));
	} else if (reader->section == IN_OTHER) {
		reader->code_hash = hash_of(line) ?: reader->code_hash;
	} else if ((rest = startswith(line, "(then repeated "))) {
		return repeat_code(reader, TAKE(*last_length, 0), strtoul(rest, NULL, 10));
	} else {
		size_t before = reader->n_words;
		int r = read_code(reader, line);

		*last_length = MIN(reader->n_words - before, INSTRUCTION_MAX_SIZE / 4);
		return r;
	}
	return 0;
}

bool mesa_log_recognise(const char *text, size_t size) {
	return memmem(text, size, NIR_HEADING, strlen(NIR_HEADING));
}

int mesa_log_read(struct loans *loans, const char *text, size_t size) {
	_cleanup_(reader_done) struct reader reader = {loans};
	size_t last_length = 0;

	for (const char *end = text + size, *next; text < end; text = next + (next < end)) {
		char line[MAX_LINE];

		next = memchr(text, '\n', end - text) ?: end;
		while (text < next && isspace((unsigned char)*text))
			text++;
		size_t length = MIN((size_t)(next - text), sizeof(line) - 1);
		while (length > 0 && isspace((unsigned char)text[length - 1]))
			length--;
		*(char *)mempcpy(line, text, length) = '\0';
		if (read_line(&reader, line, &last_length) < 0)
			return -ENOMEM;
	}
	return begin_section(&reader, IN_OTHER);
}
