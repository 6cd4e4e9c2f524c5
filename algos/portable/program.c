#include "algos/portable/program.h"

#include "layouts/fields.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PRELUDE_FILES = 3 }; /* sizes.h, the dialect and common.kernel */

static void write_defines(FILE *source, const cb_define *defines)
{
    for (; defines->name; defines++)
        fprintf(source, "#define %s %" PRId64 "\n", defines->name, defines->value);
}

/* GLSL, unlike C, refuses an undefined name in #if. */
static void write_unset_switches(FILE *source)
{
    static const char *const switches[] = {"HALF_SUMS", "CONVERTS", "READS_ELEMENTS", "WRITES_ELEMENTS"};
    for (size_t i = 0; i < CB_COUNT(switches); i++)
        fprintf(source, "#ifndef %s\n#define %s 0\n#endif\n", switches[i], switches[i]);
}

static void write_operands(FILE *source, const cb_gpu_kernel *kernel)
{
    static const char *const slots[] = {"SRC", "DST", "WEIGHTS", "BIAS", "Z"};
    static const char *const types[] = {
        [CB_F32] = "float", [CB_F16] = "half", [CB_S8] = "char", [CB_U8] = "uchar", [CB_S32] = "int"};
    for (size_t slot = 0; slot < CB_COUNT(slots); slot++) {
        const cb_gpu_memory *memory = kernel->operands[slot];
        fprintf(source, "#define HAS_%s %d\n", slots[slot], memory != NULL);
        fprintf(source, "#define %s_IMAGE %d\n", slots[slot], memory && memory->width);
        fprintf(source, "#define %s_TYPE %s\n", slots[slot], types[memory ? memory->dtype : CB_F32]);
    }
}

static void write_source(FILE *source, const cb_gpu_kernel *kernel, const char *file, const cb_problem *epilogue,
                         const cb_define *defines)
{
    const cb_dtype dtype = kernel->operands[CB_SLOT_SRC]->dtype;
    const cb_define common[] = {
        {"GROUP_ITEMS", kernel->group_items},       {"INTEGER", cb_dtype_is_integer(dtype)},
        {"HALF_STORAGE", dtype == CB_F16},          {"FULL_BIAS", epilogue && epilogue->bias == CB_BIAS_FULL},
        {"Z_AFTER", epilogue && epilogue->z_after}, {NULL, 0}};
    fprintf(source, "#define ACT_%s\n", epilogue ? cb_field_get(epilogue, CB_FIELD_ACT).text : "identity");
    write_defines(source, common);
    write_defines(source, defines);
    write_unset_switches(source);
    write_operands(source, kernel);
    for (int i = 0; cb_gpu_sources[i].name; i++)
        if (i < PRELUDE_FILES || strcmp(cb_gpu_sources[i].name, file) == 0)
            fprintf(source, "#line 1\n%s", cb_gpu_sources[i].text);
}

cb_status cb_program_build(const cb_gpu *gpu, cb_gpu_kernel *kernel, const char *file, const cb_problem *epilogue,
                           const cb_define *defines)
{
    if (kernel->group_items > gpu->max_group_items)
        return cb_fail(CB_DECLINED, "a work-group of %" PRId64 " items is past the device's limit of %" PRId64,
                       kernel->group_items, gpu->max_group_items);
    char *source = NULL;
    size_t bytes;
    FILE *stream = open_memstream(&source, &bytes);
    if (stream)
        write_source(stream, kernel, file, epilogue, defines);
    const cb_status status = stream && fclose(stream) == 0
                                 ? cb_gpu_build(gpu, kernel, source)
                                 : cb_fail(CB_NO_MEMORY, "no memory for the text of %s", file);
    free(source);
    return status;
}
