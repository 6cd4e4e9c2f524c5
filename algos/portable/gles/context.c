/* Finding GLES 3.1 devices through EGL, with no window, and making their contexts current. */
#include "algos/portable/gles/gles.h"

#include <EGL/eglext.h>
#include <stdio.h>
#include <string.h>

/* GLES has no query for it. It only steers the default tiling, and this is a large phone's GPU. */
enum { ASSUMED_COMPUTE_UNITS = 16, NVIDIA_SM_COUNT = 0x933B /* from GL_NV_shader_thread_group */ };

const char cb_gpu_interface[] = "GLES";

cb_status cb_gles_enter(const cb_gpu *gpu)
{
    cb_gles_context *gl = gpu->native;
    pthread_mutex_lock(&gl->lock);
    gl->before.api = eglQueryAPI();
    gl->before.display = eglGetCurrentDisplay();
    gl->before.context = eglGetCurrentContext();
    gl->before.draw = eglGetCurrentSurface(EGL_DRAW);
    gl->before.read = eglGetCurrentSurface(EGL_READ);
    if (eglBindAPI(EGL_OPENGL_ES_API) && eglMakeCurrent(gl->display, EGL_NO_SURFACE, EGL_NO_SURFACE, gl->context))
        return CB_OK;
    const EGLint error = eglGetError();
    eglBindAPI(gl->before.api);
    pthread_mutex_unlock(&gl->lock);
    return cb_fail(CB_FAILED, "making the GLES context current: EGL error 0x%x", (unsigned)error);
}

cb_status cb_gles_leave(const cb_gpu *gpu, cb_status status, const char *action)
{
    cb_gles_context *gl = gpu->native;
    const GLenum error = glGetError();
    eglMakeCurrent(gl->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglBindAPI(gl->before.api);
    if (gl->before.context != EGL_NO_CONTEXT)
        eglMakeCurrent(gl->before.display, gl->before.draw, gl->before.read, gl->before.context);
    pthread_mutex_unlock(&gl->lock);
    if (status != CB_OK || error == GL_NO_ERROR)
        return status;
    if (error == GL_OUT_OF_MEMORY)
        return cb_fail(CB_NO_MEMORY, "%s: GL_OUT_OF_MEMORY", action);
    return cb_fail(CB_FAILED, "%s: GL error 0x%x", action, error);
}

static int64_t number_of(GLenum property)
{
    GLint64 value = 0;
    glGetInteger64v(property, &value);
    return value;
}

static const char *text_of(GLenum property)
{
    return (const char *)glGetString(property);
}

static bool is_software(const char *renderer)
{
    return strstr(renderer, "llvmpipe") || strstr(renderer, "softpipe") || strstr(renderer, "SwiftShader");
}

static void describe(cb_gpu *gpu)
{
    snprintf(gpu->info.name, sizeof gpu->info.name, "%s", text_of(GL_RENDERER));
    snprintf(gpu->driver, sizeof gpu->driver, "%s", text_of(GL_VERSION));
    gpu->info.is_software = is_software(gpu->info.name);

    GLint max_group_width = 0;
    glGetIntegeri_v(GL_MAX_COMPUTE_WORK_GROUP_SIZE, 0, &max_group_width);
    gpu->max_group_items = cb_min(max_group_width, number_of(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS));
    gpu->local_bytes = number_of(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
    gpu->max_buffer_bytes = number_of(GL_MAX_SHADER_STORAGE_BLOCK_SIZE);
    gpu->compute_units = number_of(NVIDIA_SM_COUNT);
    if (glGetError() != GL_NO_ERROR || gpu->compute_units < 1)
        gpu->compute_units = ASSUMED_COMPUTE_UNITS;

    if (gpu->info.is_software) /* llvmpipe has timer queries, but they miss compute shaders */
        return;
    cb_gles_context *gl = gpu->native;
    if (strstr(text_of(GL_EXTENSIONS), "GL_EXT_disjoint_timer_query"))
        gl->get_query_result = (PFNGLGETQUERYOBJECTUI64VEXTPROC)eglGetProcAddress("glGetQueryObjectui64vEXT");
    else
        cb_warn("GLES device '%s' has no timer queries, so the host's clock times it", gpu->info.name);
}

static EGLContext create_context(EGLDisplay display)
{
    static const EGLint config_wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE, 0, EGL_NONE};
    static const EGLint context_wanted[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1, EGL_NONE};
    EGLConfig config;
    EGLint count = 0;
    if (!eglInitialize(display, NULL, NULL) || !eglChooseConfig(display, config_wanted, &config, 1, &count) || !count)
        return EGL_NO_CONTEXT;
    const EGLenum api = eglQueryAPI();
    eglBindAPI(EGL_OPENGL_ES_API);
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, context_wanted);
    eglBindAPI(api);
    return context;
}

static bool open_display(EGLDisplay display, cb_gpu *gpu, cb_gles_context *gl)
{
    *gl = (cb_gles_context){.display = display, .context = create_context(display), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (gl->context == EGL_NO_CONTEXT)
        return false;
    *gpu = (cb_gpu){.native = gl};
    cb_status status = cb_gles_enter(gpu);
    if (status == CB_OK) {
        describe(gpu);
        status = cb_gles_leave(gpu, CB_OK, "reading its limits");
    }
    if (status != CB_OK) {
        cb_warn("GLES device '%s' is left out: %s", gpu->info.name, cb_last_error());
        eglDestroyContext(display, gl->context);
    }
    return status == CB_OK;
}

/* Phones' drivers do not enumerate devices, but their default display needs no window. */
static int find_displays(EGLDisplay displays[CB_GPU_MAX_DEVICES])
{
    const PFNEGLQUERYDEVICESEXTPROC query = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    const PFNEGLGETPLATFORMDISPLAYEXTPROC get_display =
        (PFNEGLGETPLATFORMDISPLAYEXTPROC)eglGetProcAddress("eglGetPlatformDisplayEXT");
    EGLDeviceEXT devices[CB_GPU_MAX_DEVICES];
    EGLint count = 0;
    if (!query || !get_display || !query(CB_GPU_MAX_DEVICES, devices, &count) || count == 0) {
        displays[0] = eglGetDisplay(EGL_DEFAULT_DISPLAY);
        return 1;
    }
    for (int i = 0; i < count; i++)
        displays[i] = get_display(EGL_PLATFORM_DEVICE_EXT, devices[i], NULL);
    return count;
}

int cb_gpu_open_all(cb_gpu gpus[CB_GPU_MAX_DEVICES])
{
    static cb_gles_context contexts[CB_GPU_MAX_DEVICES];
    EGLDisplay displays[CB_GPU_MAX_DEVICES];
    int count = 0;
    for (int i = 0, display_count = find_displays(displays); i < display_count; i++)
        count += open_display(displays[i], &gpus[count], &contexts[count]);
    return count;
}
