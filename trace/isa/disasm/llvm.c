/* SPDX-License-Identifier: MIT */
#include <dlfcn.h>

#include "trace/isa/disasm/llvm.h"

#define MIN_VERSION 19

static int set_up_amdgpu(void *library, const char *path, struct error *error) {
	static const char *const steps[] = {
		"LLVMInitializeAMDGPUTargetInfo",
		"LLVMInitializeAMDGPUTargetMC",
		"LLVMInitializeAMDGPUDisassembler",
	};

	for (size_t i = 0; i < ELEMENTSOF(steps); i++) {
		void (*step)(void) = dlsym(library, steps[i]);

		if (!step)
			return error_set(error, -ENOTSUP, "%s has no AMDGPU target", path);
		step();
	}
	return 0;
}

int llvm_load(struct llvm *ret, struct error *error) {
	const char *path = secure_getenv("SQTTCTL_LLVM") ?: LLVM_LIBRARY;
	if (path[0] == '\0')
		return error_set(error, -ENOENT,
				 "no LLVM is set up; SQTTCTL_LLVM can name a libLLVM.so of version "
				 "%d or later",
				 MIN_VERSION);

	void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	if (!library)
		return error_set(error, -ENOENT, "LLVM cannot be loaded: %s", dlerror());

	void (*get_version)(unsigned *, unsigned *, unsigned *) = dlsym(library, "LLVMGetVersion");
	struct llvm llvm = {
		.create = dlsym(library, "LLVMCreateDisasmCPUFeatures"),
		.disassemble = dlsym(library, "LLVMDisasmInstruction"),
		.dispose = dlsym(library, "LLVMDisasmDispose"),
	};
	if (get_version)
		get_version(&llvm.version, NULL, NULL);
	if (llvm.version < MIN_VERSION || !llvm.create || !llvm.disassemble || !llvm.dispose)
		return error_set(error, -ENOTSUP, "%s is not LLVM %d or later", path, MIN_VERSION);

	int r = set_up_amdgpu(library, path, error);
	if (r < 0)
		return r;

	*ret = llvm;
	return 0;
}
