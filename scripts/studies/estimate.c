/* The library's cost models with any rates, for fit_model.py.
 *   estimate                    prints this machine, as CPU ISA L1 L2 L3
 *   estimate CPU                prints the name of that CPU's row, then its rates
 *   estimate CPU ISA L1 L2 L3   reads lines of DESCRIPTOR DTYPE THREADS CONTESTANT, an empty line, and sets of rates,
 *                               and prints for each set the cycles of every line */
#include "algos/machine/model.h"
#include "algos/plan.h"
#include "algos/registry.h"
#include "bench/cases/cases.h"
#include "bench/topology/placement.h"
#include "layouts/fields.h"
#include "scripts/studies/study.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_machine(void)
{
    cb_machine machine;
    cb_placement placement;
    cb_target t = cb_target_here();
    require(cb_machine_load(&machine) == CB_OK);
    require(cb_place(&machine, NULL, 1, &placement) == CB_OK);
    cb_placement_describe(&placement, &t);
    cb_machine_release(&machine);
    printf("%s %s %" PRId64 " %" PRId64 " %" PRId64 "\n", cb_cpu_id(), cb_isa_names[t.isa], t.l1_bytes, t.l2_bytes,
           t.l3_bytes);
}

static void print_row(const cb_model *model)
{
#define PRINT_RATE(name, value) printf(#name " %.17g\n", model->name);
    puts(model->name);
    CB_RATES(PRINT_RATE)
}

static bool read_rates(cb_model *model)
{
#define READ_RATE(name, value) count += scanf("%lf", &model->name) == 1;
    int count = 0;
    CB_RATES(READ_RATE)
    return count > 0;
}

typedef struct {
    const cb_algo *algo;
    cb_request request;
} question;

static bool read_question(cb_target target, question *q)
{
    char line[1024], descriptor[256], dtype[16], spec[256], name[CB_NAME_BYTES];
    if (!fgets(line, sizeof line, stdin) ||
        sscanf(line, "%255s %15s %d %255s", descriptor, dtype, &target.threads, spec) != 4)
        return false;
    cb_case_list cases = {0};
    require(cb_cases_add_descriptor(&cases, descriptor, false) == CB_OK);
    q->request = (cb_request){.problem = cases.items[0].problem, .target = target, .format = CB_FORMAT_ANY};
    cb_cases_free(&cases);
    require(cb_field_set(&q->request.problem, cb_field_find("dtype"), dtype) == CB_OK);
    require(cb_spec_parse(spec, name, &q->request.settings) == CB_OK);
    require(cb_algo_find(name, &q->algo) == CB_OK);
    require(cb_request_check(q->algo, &q->request) == CB_OK);
    return true;
}

static void print_estimates(char **machine)
{
    cb_model model = *cb_model_for(machine[0]);
    cb_target target = {
        .l1_bytes = atoll(machine[2]), .l2_bytes = atoll(machine[3]), .l3_bytes = atoll(machine[4]), .model = &model};
    while (target.isa < CB_ISA_AMX && strcmp(cb_isa_names[target.isa], machine[1]) != 0)
        target.isa++;
    static question questions[CB_MAX_CASES];
    int count = 0;
    while (count < CB_MAX_CASES && read_question(target, &questions[count]))
        count++;
    while (read_rates(&model))
        for (int i = 0; i < count; i++)
            printf("%.9g%c", questions[i].algo->cycles(&questions[i].request), i + 1 < count ? ' ' : '\n');
}

int main(int argc, char **argv)
{
    if (argc == 1)
        print_machine();
    else if (argc == 2)
        print_row(cb_model_for(argv[1]));
    else if (argc == 6)
        print_estimates(argv + 1);
    else
        errx(2, "expected CPU ISA L1 L2 L3");
    return 0;
}
