/* bench_convbias cases: the cases as the native CSV. */
#include "bench/cli/case_options.h"
#include "bench/cli/command.h"
#include "reports/store/csv.h"
#include <inttypes.h>

static void write_header(void)
{
    fputs("name,count", stdout);
    for (int field = 0; field < CB_FIELD_COUNT; field++)
        printf(",%s", cb_field_name(field));
    puts(",od,oh,ow,flops,logged_us,logged_target,caveat,source_caveat");
}

static void write_case(const cb_case *item)
{
    const cb_problem *problem = &item->problem;
    cb_csv_write_text(stdout, item->name);
    printf(",%" PRId64, item->count);
    for (int field = 0; field < CB_FIELD_COUNT; field++)
        printf(",%s", cb_field_get(problem, field).text);
    printf(",%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",", cb_od(problem), cb_oh(problem), cb_ow(problem),
           cb_flops(problem));
    if (item->logged_us > 0)
        printf("%.6g", item->logged_us);
    const char *const texts[] = {item->logged_target, item->caveat, item->source_caveat};
    for (size_t i = 0; i < CB_COUNT(texts); i++) {
        putchar(',');
        cb_csv_write_text(stdout, texts[i]);
    }
    putchar('\n');
}

static int cases_main(int argc, char **argv)
{
    const struct argp parser = {
        .children = (const struct argp_child[]){{.argp = &cb_case_argp}, {0}},
        .doc = "Prints the cases as CSV, with od, oh, ow and flops. --cases reads it back.\v"
               "Example:\n  bench_convbias cases --suite resnet50 --batch 8 > layers.csv",
    };
    cb_case_options options = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &options) != 0 ||
        (!options.is_empty_shard && cb_case_options_require(&options) != CB_OK))
        return cb_refuse();
    write_header();
    for (int i = 0; i < options.cases.count; i++)
        write_case(&options.cases.items[i]);
    cb_cases_free(&options.cases);
    return CB_EXIT_DONE;
}

const cb_command cb_cases_command = {
    .name = "cases",
    .summary = "the cases as CSV, with od, oh, ow and flops",
    .main = cases_main,
};
