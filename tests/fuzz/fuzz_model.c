/* SPDX-License-Identifier: MIT */
/* Any input as a model, whose waves must be the plain decoder's and whose times must lie in it. */
#include <err.h>

#include "tests/support/plain_decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void use(struct model *model) {
	for (size_t i = 0; i < model->n_counters; i++) {
		const struct model_counter *counter = &model->counters[i];

		(void)model_counter_total(counter);
		(void)model_counter_sample(counter, counter->n_samples - 1);
		for (size_t j = 0; j < MIN(model->n_events, 16); j++)
			model_counter_add(counter, model->events[j].start_ns,
					  model->events[j].duration_ns,
					  &(struct model_counter_sum){0});
	}
	for (uint32_t i = 0; i < MIN(model->n_labels, 256); i++)
		free(model_label_path(model, i));
	(void)model_borrow_names(model, model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	struct model_options options = {.max_events = size % 2 ? 4 : 0, .tuning.threads = 1};
	_cleanup_(model_freep) struct model *model = NULL;

	if (model_from_memory(data, size, NULL, &options, &model, NULL) < 0)
		return 0;
	use(model);

	/* Compressed streams can be far too long for the plain decoder. */
	bool plain = !model->capture || model->capture->container == RGP_CLASSIC;
	const char *difference = plain ? plain_check_model(model) : NULL;
	if (difference) {
		warnx("the model is wrong in %s", difference);
		abort();
	}
	return 0;
}
