/* SPDX-License-Identifier: MIT */
/* Lists of names and Mesa's logs; the names of rocprofv3's files, and the records in its streams.
 */

#include <assert.h>
#include <string.h>

#include "trace/model/mesa_log.h"
#include "trace/model/rocm_code.h"
#include "trace/model/storage.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_path(const uint8_t *data, size_t size) {
	_cleanup_free_ char *path = strndup((const char *)data, size);
	struct folder_file file = {path};

	folder_file_parse(&file);
	assert(file.process_length <= file.gpu_length && file.gpu_length <= strlen(path));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	_cleanup_(model_freep) struct model *model = model_create();
	_cleanup_(rocm_code_done) struct rocm_code code = {0};
	_cleanup_(loans_done) struct loans loans = {model};

	model->gpu.level = GFX11;
	(void)model_borrow_from_memory(model, data, size, NULL);
	if (mesa_log_read(&loans, (const char *)data, size) < 0 ||
	    rocm_code_read_start(&code, data, size) < 0)
		abort();
	FOREACH_ARRAY (loan, loans.items, loans.count)
		assert(loan->id != 0 && loan->name[0]);
	check_path(data, size);
	return 0;
}
