#version 450
// SPDX-License-Identifier: MIT
layout(local_size_x = 16, local_size_y = 8) in;
layout(binding = 0) buffer Data { float values[]; };
shared float tile[128];

void main() {
	uint i = gl_LocalInvocationIndex;
	float sum = 0;
	for (uint k = 0; k < uint(values[0]); k++)
		sum += inversesqrt(values[i + 128 * k]);
	tile[i] = sum;
	barrier();
	values[gl_GlobalInvocationID.x] = tile[127 - i];
}
