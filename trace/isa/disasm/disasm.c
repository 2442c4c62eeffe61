/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/util/text.h"
#include "trace/isa/disasm/disasm.h"
#include "trace/isa/disasm/llvm.h"

#define MAX_TEXT 256
/* Each costs a new process. After that many, the remaining lines stay raw. */
#define MAX_CRASHES 256

/* Shared with the child. What it holds is whole at every moment, so it survives a crash. */
struct disasm_store {
	/* The lines that are done, and the bytes of their texts. Each ends in a NUL, and an empty
	 * one stands for a line that LLVM did not decode. */
	volatile size_t done, used;
	/* LLVM is being set up for the target of the next line. */
	volatile bool starting;
	char texts[];
};

static _printf_(2, 3) void add_reason(struct disasm *disasm, const char *format, ...) {
	if (disasm->n_reasons == DISASM_MAX_REASONS)
		return;

	char *reason = disasm->reasons[disasm->n_reasons];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(reason, sizeof(disasm->reasons[0]), format, args);
	va_end(args);
	for (size_t i = 0; i < disasm->n_reasons; i++)
		if (streq(disasm->reasons[i], reason))
			return;
	disasm->n_reasons++;
}

static const char *target_of(const struct disasm_line *line) {
	return line->shader->code->target ?: "";
}

static bool is_same_target(const struct disasm_line *a, const struct disasm_line *b) {
	return a->shader == b->shader ||
	       (streq(target_of(a), target_of(b)) && a->shader->wave_size == b->shader->wave_size);
}

static void *create_context(const struct llvm *llvm, const struct disasm_line *line) {
	/* Before GFX10 there are only waves of 64, and naming that is an error. */
	bool wide = line->shader->wave_size == 64 && line->shader->code->level >= GFX10;

	return llvm->create("amdgcn-amd-amdpal", target_of(line), wide ? "+wavefrontsize64" : "",
			    NULL, 0, NULL, NULL);
}

static void store_text(struct disasm_store *store, const char *text, size_t length) {
	char *end = mempcpy(store->texts + store->used, text, length);

	*end = '\0';
	store->used += length + 1;
	store->done++;
}

static void decode_line(const struct llvm *llvm, void *context, const struct disasm_line *line,
			struct disasm_store *store) {
	const struct rgp_shader *code = line->shader->code;
	uint32_t offset = line->instruction->offset, size = line->instruction->decoded.size;
	char buffer[MAX_TEXT] = "";

	if (llvm->disassemble(context, code->code + offset, size, code->elf_address + offset,
			      buffer, sizeof(buffer)) != size)
		buffer[0] = '\0';

	const char *text = buffer + strspn(buffer, " \t");
	size_t length = strcspn(text, "\n");
	while (length > 0 && text[length - 1] == ' ')
		length--;
	store_text(store, text, length);
}

/* A crash is expected here, so it leaves no message and no core. */
static void crash_quietly(void) {
	static const int signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};

	(void)close(STDERR_FILENO);
	(void)prctl(PR_SET_DUMPABLE, 0);
	for (size_t i = 0; i < ELEMENTSOF(signals); i++)
		(void)signal(signals[i], SIG_DFL);
}

static _Noreturn void run_child(const struct llvm *llvm, const struct disasm_line *lines,
				size_t n_lines, struct disasm_store *store) {
	void *context = NULL;

	crash_quietly();
	while (store->done < n_lines) {
		const struct disasm_line *line = &lines[store->done];

		if (!context || !is_same_target(line - 1, line)) {
			store->starting = true;
			if (context)
				llvm->dispose(context);
			context = create_context(llvm, line);
			if (!context)
				_exit(EXIT_FAILURE);
			store->starting = false;
		}
		decode_line(llvm, context, line, store);
	}
	_exit(EXIT_SUCCESS);
}

static void skip_target(struct disasm *disasm, const struct llvm *llvm,
			const struct disasm_line *lines, size_t n_lines) {
	struct disasm_store *store = disasm->store;
	const struct disasm_line *first = &lines[store->done];

	if (first->shader->code->target)
		add_reason(disasm,
			   "LLVM %u does not know the target %s; SQTTCTL_LLVM can name a newer "
			   "libLLVM.so",
			   llvm->version, target_of(first));
	else
		add_reason(disasm, "a code object is for an unknown target");
	while (store->done < n_lines && is_same_target(first, &lines[store->done]))
		store_text(store, "", 0);
}

static void run_children(struct disasm *disasm, const struct llvm *llvm,
			 const struct disasm_line *lines, size_t n_lines) {
	struct disasm_store *store = disasm->store;

	for (unsigned crashes = 0; store->done < n_lines; crashes++) {
		if (crashes == MAX_CRASHES) {
			add_reason(disasm, "LLVM %u crashed too often", llvm->version);
			return;
		}

		pid_t child = fork();
		if (child < 0) {
			add_reason(disasm, "LLVM cannot be started: %s", strerror(errno));
			return;
		}
		if (child == 0)
			run_child(llvm, lines, n_lines, store);
		(void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));

		if (store->starting)
			skip_target(disasm, llvm, lines, n_lines);
		else if (store->done < n_lines)
			store_text(store, "", 0);
		store->starting = false;
	}
}

static const char *store_words(struct disasm_store *store, const struct disasm_line *line) {
	const uint8_t *bytes = line->shader->code->code + line->instruction->offset;
	char *text = store->texts + store->used, *end = stpcpy(text, ".long");

	for (unsigned i = 0; i < line->instruction->decoded.size; i += 4)
		end += sprintf(end, "%s 0x%08" PRIx32, i > 0 ? "," : "", rgp_load_u32(bytes + i));
	store->used += end - text + 1;
	return text;
}

/* Gives the number of raw lines. */
static size_t hand_out(struct disasm_store *store, struct disasm_line *lines, size_t n_lines) {
	const char *next = store->texts;
	size_t n_raw = 0;

	for (size_t i = 0; i < n_lines; i++) {
		const char *text = i < store->done ? next : "";

		if (i < store->done)
			next += strlen(next) + 1;
		lines[i].raw = text[0] == '\0';
		lines[i].text = lines[i].raw ? store_words(store, &lines[i]) : text;
		n_raw += lines[i].raw;
	}
	return n_raw;
}

int disasm_lines(struct disasm_line *lines, size_t n_lines, struct disasm **ret) {
	_cleanup_(disasm_freep) struct disasm *disasm = calloc(1, sizeof(*disasm));
	if (!disasm)
		return -ENOMEM;

	size_t size = sizeof(*disasm->store) + n_lines * MAX_TEXT;
	void *store = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (store == MAP_FAILED)
		return -ENOMEM;
	disasm->store = store;
	disasm->store_size = size;

	struct error error;
	struct llvm llvm;
	if (n_lines > 0 && llvm_load(&llvm, &error) < 0)
		add_reason(disasm, "%s", text_sanitize(error.message));
	else if (n_lines > 0)
		run_children(disasm, &llvm, lines, n_lines);

	if (hand_out(store, lines, n_lines) > 0 && disasm->n_reasons == 0)
		add_reason(disasm, "LLVM does not decode some of the words as instructions");

	*ret = TAKE_PTR(disasm);
	return 0;
}

void disasm_free(struct disasm *disasm) {
	if (disasm && disasm->store)
		(void)munmap(disasm->store, disasm->store_size);
	free(disasm);
}
