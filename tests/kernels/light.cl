// SPDX-License-Identifier: MIT
// Most of its time goes to one load: with -DINLINED that in fetch.cl, and otherwise the one marked.
#include "fetch.cl"

kernel void light(global const volatile float *lights, global const float *albedo,
		  global float *colours, unsigned count) {
	unsigned pixel = __builtin_amdgcn_workitem_id_x();
	float sum = albedo[pixel];

#pragma nounroll
	for (unsigned i = 0; i < count; i++) {
#ifdef INLINED
		float light = attenuated(lights, pixel + i * 4096); // call
#else
		float light = lights[pixel + i * 4096]; // load
#endif
		sum = sum * light + 1;
	}
	colours[pixel] = sum;
}
