/* SPDX-License-Identifier: MIT */
#include "export/page/sources.h"
#include "common/util/array.h"

#define CONTEXT_LINES 4
#define MAX_SOURCE_LINES 20000

void page_sources_done(struct page_sources *sources) {
	sources_free(sources->sources);
	free(sources->used);
}

int page_emit_places(struct emitter *json, struct page_sources *sources,
		     const struct rgp_shader *code, uint32_t offset) {
	emit_list(json, NULL);
	for (const struct source_line *line = sources_find(sources->sources, code, offset); line;
	     line = line->caller) {
		if (line->number == 0)
			continue;
		if (!ARRAY_GROW(sources->used, sources->capacity, sources->n_used + 1))
			return -ENOMEM;
		sources->used[sources->n_used++] = (struct used_line){line->file, line->number};
		emit_u64(json, NULL, line->file->index);
		emit_u64(json, NULL, line->number);
	}
	emit_end(json);
	return 0;
}

/* A capture can name any file of its reader's, and a page is made to be sent on. So only what is
 * named like a program's source is copied into it. */
static bool is_named_like_source(const struct source_file *file) {
	static const char *const suffixes[] = {
		".c",     ".cc",   ".cpp",  ".cxx",   ".h",     ".hh",    ".hpp",    ".hxx",
		".inc",   ".inl",  ".hip",  ".cu",    ".cuh",   ".cl",    ".s",      ".asm",
		".ll",    ".mlir", ".py",   ".rs",    ".jl",    ".zig",   ".f",      ".f90",
		".glsl",  ".vert", ".tesc", ".tese",  ".geom",  ".frag",  ".comp",   ".mesh",
		".task",  ".rgen", ".rint", ".rahit", ".rchit", ".rmiss", ".rcall",  ".hlsl",
		".hlsli", ".fx",   ".usf",  ".ush",   ".slang", ".wgsl",  ".shader",
	};

	FOREACH_ARRAY (suffix, suffixes, ELEMENTSOF(suffixes))
		if (strcasecmp(strrchr(file->name, '.') ?: "", *suffix) == 0)
			return true;
	return false;
}

static int compare_lines(const void *left, const void *right) {
	const struct used_line *a = left, *b = right;

	return CMP(a->file->index, b->file->index) ?: CMP(a->number, b->number);
}

/* Of the first line's file. Gives the number of that file's lines among them. */
static size_t emit_file(struct page *page, struct sources *sources, const struct used_line *used,
			size_t count, size_t *room) {
	struct source_file *file = used->file;
	bool readable = is_named_like_source(file) && sources_read(sources, file);
	size_t i = 0, next = 1;

	emit_row(page->json, NULL);
	emit_u64(page->json, "index", file->index);
	emit_string(page->json, "path", file->path);
	emit_bool(page->json, "withheld", !is_named_like_source(file));
	emit_list(page->json, "lines");
	for (; i < count && used[i].file == file; i++) {
		size_t last = MIN((size_t)used[i].number + CONTEXT_LINES, file->n_lines);

		next = MAX(next, used[i].number - MIN(used[i].number, CONTEXT_LINES));
		for (; readable && next <= last && *room > 0; next++, --*room) {
			emit_list(page->json, NULL);
			emit_u64(page->json, NULL, next);
			page_emit_name(page, NULL, file->lines[next - 1]);
			emit_end(page->json);
		}
	}
	emit_end(page->json);
	emit_end(page->json);
	return i;
}

int page_emit_sources(struct page *page, struct page_sources *sources) {
	size_t room = MAX_SOURCE_LINES;

	ARRAY_SORT(sources->used, sources->n_used, compare_lines);
	emit_list(page->json, "sourceFiles");
	for (size_t i = 0; i < sources->n_used;)
		i += emit_file(page, sources->sources, &sources->used[i], sources->n_used - i,
			       &room);
	emit_end(page->json);
	return sources->sources->failed ? -ENOMEM : 0;
}
