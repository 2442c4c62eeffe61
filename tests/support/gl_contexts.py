# SPDX-License-Identifier: MIT
"""An OpenGL program that draws with its second context after it has destroyed its first.
Its argument is the number of frames."""

import ctypes
import glob
import os
import sys
import time
from ctypes import byref, c_int, c_void_p

XRGB8888 = 0x34325258
GBM_BO_USE_RENDERING = 4
EGL_PLATFORM_GBM = 0x31d7
EGL_NONE, EGL_NATIVE_VISUAL_ID, EGL_CONTEXT_CLIENT_VERSION = 0x3038, 0x302e, 0x3098
GL_COLOR_BUFFER_BIT = 0x4000

LIBRARIES = {"gbm": ctypes.CDLL("libgbm.so.1"), "egl": ctypes.CDLL("libEGL.so.1")}
gl = ctypes.CDLL("libGLESv2.so.2")


def call(name, *arguments):
    """For the functions that give a pointer or a truth value."""
    function = getattr(LIBRARIES[name[:3]], name)
    function.restype = c_void_p
    result = c_void_p(function(*arguments))
    assert result, name
    return result


def find_config(display):
    configs, count, visual = (c_void_p * 512)(), c_int(), c_int()
    call("eglGetConfigs", display, configs, len(configs), byref(count))
    for config in map(c_void_p, configs[:count.value]):
        call("eglGetConfigAttrib", display, config, EGL_NATIVE_VISUAL_ID, byref(visual))
        if visual.value == XRGB8888:
            return config
    sys.exit("no configuration has XRGB8888")


def main(frames):
    device = call("gbm_create_device", os.open(glob.glob("/dev/dri/renderD*")[0], os.O_RDWR))
    display = call("eglGetPlatformDisplay", EGL_PLATFORM_GBM, device, None)
    call("eglInitialize", display, None, None)
    config = find_config(display)
    window = call("gbm_surface_create", device, 64, 64, XRGB8888, GBM_BO_USE_RENDERING)
    surface = call("eglCreateWindowSurface", display, config, window, None)

    attributes = (c_int * 3)(EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE)
    first, second = (call("eglCreateContext", display, config, None, attributes) for _ in range(2))
    call("eglMakeCurrent", display, surface, surface, second)
    call("eglDestroyContext", display, first)

    for frame in range(frames):
        gl.glClearColor(*(ctypes.c_float(frame % 7 / 7) for _ in range(4)))
        gl.glClear(GL_COLOR_BUFFER_BIT)
        call("eglSwapBuffers", display, surface)
        buffer = call("gbm_surface_lock_front_buffer", window)
        LIBRARIES["gbm"].gbm_surface_release_buffer(window, buffer)
        gl.glFinish()
        if frame == 0:
            print("ready", flush=True)
        time.sleep(0.01)
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
