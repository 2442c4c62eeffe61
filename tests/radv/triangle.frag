#version 450
// SPDX-License-Identifier: MIT
layout(location = 0) in vec2 position;
layout(location = 0) out vec4 colour;

void main() {
	colour = vec4(sin(position), length(position), 1);
}
