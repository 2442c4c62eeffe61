// SPDX-License-Identifier: MIT

static inline float fetch(global const volatile float *values, unsigned index) {
	return values[index]; // load
}

static inline float attenuated(global const volatile float *values, unsigned index) {
	return fetch(values, index) * 0.5F; // call
}
