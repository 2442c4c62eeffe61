/* SPDX-License-Identifier: MIT */
/* Prints each of the workload's shaders as a line of bytes, for GFX8 (0) to GFX12 (4). */
#include <stdio.h>
#include <stdlib.h>

#include "sim/workload/shaders.h"

int main(int argc, char **argv) {
	unsigned long generation = argc == 2 ? strtoul(argv[1], NULL, 10) : GENERATION_COUNT;

	if (generation >= GENERATION_COUNT)
		return EXIT_FAILURE;
	for (enum shader shader = 0; shader < SHADER_COUNT; shader++) {
		uint32_t code[SHADER_MAX_DWORDS];
		size_t size = shader_assemble(shader, generation, code) * sizeof(*code);

		for (size_t i = 0; i < size; i++)
			printf("0x%02x%c", ((uint8_t *)code)[i], i + 1 < size ? ' ' : '\n');
	}
	return EXIT_SUCCESS;
}
