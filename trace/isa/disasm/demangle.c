/* SPDX-License-Identifier: MIT */
#include "trace/isa/disasm/demangle.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

/* It would otherwise declare basename() anew. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "common/util/text.h"
#include "trace/model/storage.h"

struct name {
	char text[2048];
	size_t length;
	jmp_buf full;
};

/* A short symbol can stand for a name of any length. The demangler holds no memory to lose. */
static void append(const char *text, size_t length, void *userdata) {
	struct name *name = userdata;
	size_t taken = MIN(length, sizeof(name->text) - name->length);

	memcpy(name->text + name->length, text, taken);
	name->length += taken;
	if (taken < length)
		longjmp(name->full, 1);
}

static bool demangle(const char *symbol, struct name *name) {
	name->length = 0;
	if (setjmp(name->full) != 0)
		return true;
	return cplus_demangle_v3_callback(symbol, DMGL_ANSI, append, name) != 0;
}

static bool is_mangled(const char *name) {
	return name && startswith(name, "_Z");
}

/* False when out of memory. */
static bool rename_symbol(struct model *model, const char **symbol) {
	struct name name;

	if (!is_mangled(*symbol) || !demangle(*symbol, &name))
		return true;
	const char *text = model_intern(model, name.text, name.length);
	*symbol = text ?: *symbol;
	return text;
}

int demangle_model(struct model *model) {
	bool renamed = false, done = true;

	FOREACH_ARRAY (shader, model->shaders, model->n_shaders) {
		renamed |= is_mangled(shader->name);
		done &= rename_symbol(model, &shader->name);
	}
	FOREACH_ARRAY (pipeline, model->pipelines, model->n_pipelines)
		done &= rename_symbol(model, &pipeline->name);
	FOREACH_ARRAY (event, model->events, renamed ? model->n_events : 0)
		if (event->shader != MODEL_NONE && is_mangled(event->name))
			event->name = model->shaders[event->shader].name ?: event->name;
	return done ? 0 : -ENOMEM;
}

const char *demangle_name(const char *symbol, char *text, size_t size) {
	struct name name;

	if (!is_mangled(symbol) || !demangle(symbol, &name))
		return symbol;
	(void)snprintf(text, size, "%.*s", (int)name.length, name.text);
	return text_sanitize(text);
}
