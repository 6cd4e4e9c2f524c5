#include "bench/worker/watch.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NEAR_BYTES = 4 << 20 }; /* spans a buffer's guard band and the fence behind it */

static cb_watch unwatched, *current = &unwatched;
static struct sigaction earlier_action;

/* The faulting instruction runs again afterwards, and meets the earlier action. */
static void note_fault(int signal_number, siginfo_t *info, void *context)
{
    (void)context;
    sigaction(signal_number, &earlier_action, NULL);
    if (info->si_code > 0)
        current->fault_address = (uintptr_t)info->si_addr;
    else
        raise(signal_number);
}

void cb_watch_attach(cb_watch *shared)
{
    current = shared;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO}, &earlier_action);
}

void cb_watch_begin(int culprit, const char *doing, int calls)
{
    current->culprit = culprit;
    current->doing = doing;
    current->step++;
    current->calls = calls;
}

void cb_watch_end(void)
{
    cb_watch_begin(CB_NO_CULPRIT, NULL, 0);
}

void cb_watch_buffer(int slot, const char *name, const void *begin, size_t bytes)
{
    current->buffers[slot] = (cb_watched_buffer){name, (uintptr_t)begin, (uintptr_t)begin + bytes};
}

void cb_watch_give_up(int culprit, cb_row_status status, const char *reason)
{
    if (current == &unwatched)
        return;
    current->culprit = culprit;
    current->last_status = status;
    CB_SET_TEXT(current->last_words, reason);
    _exit(EXIT_FAILURE);
}

static void explain_address(const cb_watch *watch, char *text, size_t text_bytes)
{
    const uintptr_t address = watch->fault_address;
    uintptr_t nearest = NEAR_BYTES;
    for (const cb_watched_buffer *b = watch->buffers; b < watch->buffers + CB_WATCHED_BUFFERS; b++) {
        const bool is_past = address >= b->end;
        const uintptr_t distance = is_past ? address - b->end : b->begin - address;
        if (!b->begin || distance >= nearest)
            continue;
        nearest = distance;
        snprintf(text, text_bytes, ": it reached %" PRIuPTR " bytes %s of %s", distance,
                 is_past ? "past the end" : "before the start", b->name);
    }
}

void cb_watch_explain(const cb_watch *watch, int wait_status, char reason[CB_SENTENCE_BYTES])
{
    const char *doing = watch->doing ? watch->doing : "the harness was making or checking data";
    if (watch->last_words[0]) {
        cb_text_copy(reason, CB_SENTENCE_BYTES, watch->last_words);
    } else if (WIFSIGNALED(wait_status)) {
        const int signal_number = WTERMSIG(wait_status);
        const int length =
            snprintf(reason, CB_SENTENCE_BYTES, "%s (signal %d) while %s%s", strsignal(signal_number), signal_number,
                     doing, signal_number == SIGKILL ? ", perhaps for lack of memory" : "");
        explain_address(watch, reason + length, CB_SENTENCE_BYTES - length);
    } else {
        snprintf(reason, CB_SENTENCE_BYTES, "exited with status %d while %s", WEXITSTATUS(wait_status), doing);
    }
}
