# SPDX-License-Identifier: MIT
"""An OpenGL ES program without a window, which draws with several shaders until it is ended.

    opengl_app.py PROGRAMS

The fragment shader of program N multiplies by the float whose bits are mark(N). It prints "ready"
after its first frame.
"""

import ctypes
import struct
import sys
import time

EGL_PLATFORM_SURFACELESS, EGL_CONTEXT_CLIENT_VERSION, EGL_NONE = 0x31dd, 0x3098, 0x3038
GL_FRAMEBUFFER, GL_RENDERBUFFER, GL_RGBA8, GL_COLOR_ATTACHMENT0 = 0x8d40, 0x8d41, 0x8058, 0x8ce0
GL_FRAGMENT_SHADER, GL_VERTEX_SHADER, GL_TRIANGLES = 0x8b30, 0x8b31, 4
GL_PROGRAM = 0x82e2
SIZE = 64

VERTEX = """#version 300 es
void main() {
    gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}"""
FRAGMENT = """#version 300 es
precision highp float;
out vec4 colour;
void main() {
    float x = gl_FragCoord.x * %r;
    %s
    colour = vec4(x);
}"""


def mark(number):
    return 0x42f00000 + (number << 12)


def make_program(gl, number):
    factor, = struct.unpack("f", struct.pack("I", mark(number)))
    # Shaders of different lengths go into different buffers.
    steps = "x = sqrt(x) + gl_FragCoord.y;" * (1 + 40 * (number % 3))
    program = gl.glCreateProgram()
    for kind, text in (GL_VERTEX_SHADER, VERTEX), (GL_FRAGMENT_SHADER, FRAGMENT % (factor, steps)):
        shader = gl.glCreateShader(kind)
        gl.glShaderSource(shader, 1, ctypes.byref(ctypes.c_char_p(text.encode())), None)
        gl.glCompileShader(shader)
        gl.glAttachShader(program, shader)
    gl.glObjectLabel(GL_PROGRAM, program, -1, b"program %d" % number)
    gl.glLinkProgram(program)
    return program


def open_context():
    egl = ctypes.CDLL("libEGL.so.1")
    egl.eglGetPlatformDisplay.restype = egl.eglCreateContext.restype = ctypes.c_void_p
    display = ctypes.c_void_p(egl.eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS, None, None))
    assert egl.eglInitialize(display, None, None)
    attributes = (ctypes.c_int * 3)(EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE)
    context = ctypes.c_void_p(egl.eglCreateContext(display, None, None, attributes))
    assert egl.eglMakeCurrent(display, None, None, context)

    gl, name = ctypes.CDLL("libGLESv2.so.2"), ctypes.c_uint()
    gl.glGenFramebuffers(1, ctypes.byref(name))
    gl.glBindFramebuffer(GL_FRAMEBUFFER, name)
    gl.glGenRenderbuffers(1, ctypes.byref(name))
    gl.glBindRenderbuffer(GL_RENDERBUFFER, name)
    gl.glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIZE, SIZE)
    gl.glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, name)
    gl.glViewport(0, 0, SIZE, SIZE)
    return gl


def draw_frame(gl, programs):
    # Program N is drawn N + 1 times, so that a shader's waves tell which it is.
    for number, program in enumerate(programs):
        gl.glUseProgram(program)
        for _ in range(number + 1):
            gl.glDrawArrays(GL_TRIANGLES, 0, 3)
    gl.glFinish()
    assert gl.glGetError() == 0


def main():
    gl = open_context()
    programs = [make_program(gl, number) for number in range(int(sys.argv[1]))]
    draw_frame(gl, programs)
    print("ready", flush=True)
    while True:
        time.sleep(0.01)
        draw_frame(gl, programs)


if __name__ == "__main__":
    main()
