#version 450
// SPDX-License-Identifier: MIT
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float values[]; };

void main() {
	uint i = gl_GlobalInvocationID.x;
	values[i] = values[i] * 1.5 + 0.25;
}
