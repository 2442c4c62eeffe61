/* SPDX-License-Identifier: MIT */
/* dump_instructions LEVEL TARGET: reads records of INSTRUCTION_MAX_SIZE bytes. For each that LLVM
 * decodes, prints our size, kind, access, falls_through and branch offset, and LLVM's size and
 * text. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "rgp/access.h"
#include "trace/isa/disasm/llvm.h"

static void dump(const struct llvm *llvm, void *context, enum gfx_level level,
		 const uint8_t *code) {
	struct instruction ours = rgp_instruction_decode(level, code, INSTRUCTION_MAX_SIZE);
	char text[256];

	size_t size = llvm->disassemble(context, code, INSTRUCTION_MAX_SIZE, 0, text, sizeof(text));
	if (size > 0)
		dprintf(STDOUT_FILENO, "%u %u %u %d %d %zu %.*s\n", ours.size, ours.kind,
			access_decode(level, ours.kind, code), ours.falls_through,
			ours.branch_offset, size, (int)strcspn(text, "\n"), text);
}

int main(int argc, char **argv) {
	_cleanup_free_ char *records = NULL;
	enum gfx_level level = GFX_UNKNOWN;
	struct llvm llvm;
	size_t size;

	if (argc != 3 || llvm_load(&llvm, NULL) < 0 ||
	    read_all(STDIN_FILENO, GIB, &records, &size) < 0)
		return EXIT_FAILURE;
	while (level < GFX12 && !streq(gfx_level_name(level), argv[1]))
		level++;

	volatile size_t *next = mmap(NULL, sizeof(*next), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	void *context = llvm.create("amdgcn-amd-amdpal", argv[2], "", NULL, 0, NULL, NULL);
	if (next == MAP_FAILED || !context)
		return EXIT_FAILURE;

	/* LLVM crashes on some records. The next child goes on behind that one. */
	while (*next < size / INSTRUCTION_MAX_SIZE) {
		pid_t child = fork();

		if (child == 0) {
			(void)prctl(PR_SET_DUMPABLE, 0);
			(void)signal(SIGSEGV, SIG_DFL);
			while (*next < size / INSTRUCTION_MAX_SIZE)
				dump(&llvm, context, level,
				     (uint8_t *)records + (*next)++ * INSTRUCTION_MAX_SIZE);
			_exit(EXIT_SUCCESS);
		}
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			return EXIT_FAILURE;
	}
	llvm.dispose(context);
	return EXIT_SUCCESS;
}
