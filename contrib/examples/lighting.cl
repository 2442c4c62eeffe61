// SPDX-License-Identifier: MIT
// The tutorial's kernel. It adds up the light that falls on a pixel from 32 points of each lamp.
kernel void lighting(global const float *lamps, global float *colours, unsigned count) {
	unsigned pixel = __builtin_amdgcn_workitem_id_x();

	for (unsigned lamp = 0; lamp < count; lamp++, lamps += 32)
		for (unsigned point = 0; point < 32; point++)
			colours[pixel] += lamps[point];
}
