#include "bench/measure/check.h"

void cb_check(cb_instance *instances, int count, const cb_check_options *options)
{
    cb_fixture fixture = {.options = options ? *options : (cb_check_options){.seed = CB_DEFAULT_SEED}};
    for (int i = 0; i < count; i++)
        cb_fixture_expect(&fixture, &instances[i]);
    for (int i = 0; i < count; i++)
        cb_fixture_enter(&fixture, &instances[i]);
    for (int i = 0; i < count; i++)
        cb_fixture_check(&fixture, &instances[i], CB_PASS_DENSE);
    for (int i = 0; i < count; i++)
        cb_fixture_check(&fixture, &instances[i], CB_PASS_SPARSE);
    for (int i = 0; i < count; i++)
        cb_instance_release(&instances[i]);
    cb_fixture_close(&fixture);
}
