/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/util/text.h"
#include "rgp/read.h"
#include "trace/model/mapping.h"
#include "trace/model/mesa_log.h"

/* Tells what a lender of names is by its content. */

/* As many as reports show. */
#define LEAST_DIGITS 8

static int read_object(struct loans *loans, const void *data, size_t size, struct error *error) {
	_cleanup_(rgp_code_freep) struct rgp_code *code = NULL;
	struct rgp_capture capture = {.code_objects = &(struct rgp_code_object){data, size},
				      .n_code_objects = 1,
				      .asic.level = loans->model->gpu.level};

	int r = rgp_code_load(&capture, &code, error);
	if (r < 0)
		return r;
	if (code->n_unreadable > 0)
		return error_set(error, -EBADMSG, "%s", code->unreadable.message);
	FOREACH_ARRAY (shader, code->shaders, code->n_shaders)
		if (loans_add(loans, (struct loan){shader->id, 64, shader->name, shader->debug},
			      SIZE_MAX) < 0)
			return error_oom(error);
	return 0;
}

static void skip_any(const char **text, const char *end, const char *characters) {
	while (*text < end && **text && strchr(characters, **text))
		++*text;
}

/* "ID NAME", where the id may follow a stage, as in a report. */
static int read_name(struct loans *loans, const char *text, const char *end) {
	struct loan loan = {.overrides = true};
	bool prefixed = false;

	skip_any(&text, end, " \t\r");
	while (end > text && isspace((unsigned char)end[-1]))
		end--;
	if (text == end || *text == '#')
		return 0;
	if (end - text > 3 && text[1] == 's' && text[2] == ' ')
		text += 3;
	if (end - text > 2 && text[0] == '0' && tolower((unsigned char)text[1]) == 'x') {
		text += 2;
		prefixed = true;
	}
	for (; text < end && isxdigit((unsigned char)*text) && loan.bits < 64;
	     text++, loan.bits += 4)
		loan.id = loan.id << 4 | strtoul((char[]){*text, 0}, NULL, 16);
	loan.name = text;
	skip_any(&loan.name, end, " \t,=:");
	if (loan.bits < 4 * LEAST_DIGITS || loan.name == text || loan.name == end)
		return -EBADMSG;

	/* JSON has whole ids without their leading zeros. */
	struct loan whole = loan;
	whole.bits = 64;
	loan.id <<= 64 - loan.bits;
	if (prefixed && loan.bits < 64 && loans_add(loans, whole, end - loan.name) < 0)
		return -ENOMEM;
	return loans_add(loans, loan, end - loan.name);
}

static int read_names(struct loans *loans, const char *text, size_t size, struct error *error) {
	const char *end = text + size;

	if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
		return error_set(error, -EBADMSG, "it is in UTF-16; save it as UTF-8");
	if (memchr(text, '\0', size))
		return error_set(error, -EMEDIUMTYPE, "it has no names: it seems to be %s",
				 rgp_guess_content(text, size));
	if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
		text += 3;
	for (size_t number = 1; text < end; number++) {
		const char *next = memchr(text, '\n', end - text) ?: end;
		int r = read_name(loans, text, next);

		if (r == -EBADMSG)
			return error_set(
				error, r,
				"line %zu is not a shader id of %d to 16 hex digits and a name",
				number, LEAST_DIGITS);
		if (r < 0)
			return error_oom(error);
		text = next + (next < end);
	}
	return 0;
}

int model_borrow_from_memory(struct model *model, const void *data, size_t size,
			     struct error *error) {
	_cleanup_(loans_done) struct loans loans = {model};
	_cleanup_(model_freep) struct model *donor = NULL;
	int r;

	if (rgp_has_magic(data, size)) {
		r = model_from_memory(data, size, NULL, NULL, &donor, error);
	} else if (size >= SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0) {
		r = read_object(&loans, data, size, error);
	} else if (mesa_log_recognise(data, size)) {
		r = mesa_log_read(&loans, data, size) < 0 ? error_oom(error) : 0;
	} else {
		r = read_names(&loans, data, size, error);
	}
	if (r < 0)
		return r;
	r = donor ? model_borrow_names(model, donor) : loans_apply(&loans);
	return r < 0 ? error_oom(error) : r;
}

int model_borrow_from(struct model *model, const char *path, struct error *error) {
	_cleanup_close_ int fd =
		streq(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	_cleanup_(model_freep) struct model *donor = NULL;
	struct stat status;
	const void *data;
	size_t size;
	int r;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(error, -errno, "cannot open it");
	if (S_ISDIR(status.st_mode)) {
		r = model_load(path, NULL, &donor, error);
		if (r < 0)
			return r;
		r = model_borrow_names(model, donor);
		return r < 0 ? error_oom(error) : r;
	}

	/* This one only holds the bytes. */
	donor = model_create();
	if (!donor)
		return error_oom(error);
	r = mapping_load(model_storage(donor), fd, &data, &size, error);
	return r < 0 ? r : model_borrow_from_memory(model, data, size, error);
}
