/* What the files of the gles module share. */
#ifndef CB_ALGOS_PORTABLE_GLES_GLES_H
#define CB_ALGOS_PORTABLE_GLES_GLES_H

#define EGL_NO_X11

#include "algos/portable/gpu.h"
#include <EGL/egl.h>
#include <GLES3/gl31.h>

#include <GLES2/gl2ext.h> /* needs the types above */
#include <pthread.h>

/* A cb_gpu's `native`. */
typedef struct {
    EGLDisplay display;
    EGLContext context;
    PFNGLGETQUERYOBJECTUI64VEXTPROC get_query_result; /* NULL where the host's clock is used */

    /* Held from enter to leave, with what the thread had current before. */
    pthread_mutex_t lock;
    struct {
        EGLenum api;
        EGLDisplay display;
        EGLContext context;
        EGLSurface draw, read;
    } before;
} cb_gles_context;

/* A cb_gpu_memory's `native`. */
typedef struct {
    GLuint name;
} cb_gles_buffer;

/* GL calls go between these two, which leave the caller's own context as it was. After a failed enter, do not leave.
 * Leave gives `status`, or if that is CB_OK, any error that GL has recorded, as one that `action` met with. */
cb_status cb_gles_enter(const cb_gpu *gpu);
cb_status cb_gles_leave(const cb_gpu *gpu, cb_status status, const char *action);

#endif
