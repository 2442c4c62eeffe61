/* SPDX-License-Identifier: MIT */
/* decode_ring DEVICE.json RING SAMPLE_SIZE SLOT[+HIGH_SLOT]...
 *
 * Prints a line of timestamps, and a line of values for each slot. RING is the used part only. */

#include <fcntl.h>
#include <inttypes.h>

#include "common/util/io.h"
#include "spm/ring.h"
#include "tests/support/device_json.h"

static void print_data(const struct spm_data *data) {
	for (size_t i = 0; i < data->n_samples; i++)
		printf("%" PRIu64 " ", data->timestamps[i]);
	for (size_t s = 0; s < data->n_series; s++) {
		printf("\n");
		for (size_t i = 0; i < data->n_samples; i++)
			printf("%u ", spm_series_value(&data->series[s], i));
	}
	printf("\n");
}

int main(int argc, char **argv) {
	_cleanup_free_ char *used = NULL;
	struct spm_data data;
	struct error error;
	struct chip chip;
	size_t size;

	if (argc < 4 || device_json_load(argv[1], &chip, &error) < 0 ||
	    read_file_at(AT_FDCWD, argv[2], MIB, &used, &size) < 0)
		return EXIT_FAILURE;

	_cleanup_free_ struct spm_tap *taps = calloc(argc, sizeof(*taps));
	struct spm_ring_format format = {
		.level = chip.level,
		.sample_size = strtoul(argv[3], NULL, 10),
		.taps = taps,
		.n_taps = argc - 4,
	};
	format.capacity = size / MAX(format.sample_size, 1) + 2;
	_cleanup_free_ uint8_t *ring =
		calloc(1, SPM_LINE_SIZE + format.capacity * format.sample_size);
	if (!taps || !ring)
		return EXIT_FAILURE;
	memcpy(ring, used, size);
	for (size_t i = 0; i < format.n_taps; i++) {
		char *rest;

		taps[i].slot = strtoul(argv[4 + i], &rest, 10);
		taps[i].high_slot = strtoul(rest, NULL, 10);
	}

	if (spm_ring_decode(&format, ring, &data, &error) < 0) {
		(void)fprintf(stderr, "%s\n", error.message);
		return EXIT_FAILURE;
	}
	print_data(&data);
	spm_data_done(&data);
	return 0;
}
