/* bench_convbias: finds the command and runs it. */
#include "algos/registry.h"
#include "bench/cli/command.h"

#include <argp.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma weak cb_contrast_command
#pragma weak cb_list_command
#pragma weak cb_cases_command
#pragma weak cb_deduce_command
#pragma weak cb_verify_command
#pragma weak cb_run_command
#pragma weak cb_tune_command
#pragma weak cb_topology_command
#pragma weak cb_report_command
#pragma weak cb_compare_command

const char *argp_program_version = "bench_convbias " CB_VERSION;

static const cb_command *const commands[] = {
    &cb_list_command, &cb_cases_command,    &cb_deduce_command, &cb_verify_command,  &cb_run_command,
    &cb_tune_command, &cb_topology_command, &cb_report_command, &cb_compare_command,
};

int cb_refuse(void)
{
    fprintf(stderr, "bench_convbias: %s\n", cb_last_error());
    return CB_EXIT_USAGE;
}

static void print_warning(const char *message)
{
    fprintf(stderr, "bench_convbias: warning: %s\n", message);
}

void cb_print_commands(FILE *stream)
{
    for (size_t i = 0; i < CB_COUNT(commands); i++)
        if (commands[i])
            fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
}

static int dispatch(int argc, char **argv)
{
    static char program[CB_NAME_BYTES] = "bench_convbias";
    for (size_t i = 0; argc > 1 && i < CB_COUNT(commands); i++) {
        if (commands[i] && strcmp(argv[1], commands[i]->name) == 0) {
            snprintf(program, sizeof program, "bench_convbias %s", commands[i]->name);
            argv[1] = program;
            return commands[i]->main(argc - 1, argv + 1);
        }
    }
    argv[0] = program;
    if (&cb_contrast_command)
        return cb_contrast_command.main(argc, argv);
    cb_print_commands(stderr);
    return CB_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    argp_err_exit_status = CB_EXIT_USAGE;
    cb_set_warning_handler(print_warning);
    const int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cb_set_error("cannot write to standard output: %s", strerror(errno));
        return cb_refuse();
    }
    return status;
}
