/* One line of a tuning file, to JSON and back. */
#ifndef CB_ALGOS_CHOOSE_TUNING_LINE_H
#define CB_ALGOS_CHOOSE_TUNING_LINE_H

#include "algos/choose/tuning.h"
#include <jansson.h>

enum { CB_TUNING_VERSION = 1 };

typedef struct {
    const char *algo, *device;
    cb_request request; /* of its target, only the instruction set and the threads */
    cb_tuning_entry entry;
} cb_tuning_line;

/* NULL comes with a message. */
json_t *cb_tuning_line_to_json(const cb_tuning_line *line);
/* The names point into `json`. CB_DECLINED for an entry that another version of convbias might take. */
cb_status cb_tuning_line_parse(json_t *json, cb_tuning_line *line);

typedef struct {
    char text[2048];
} cb_tuning_key;

/* Equal for requests that one entry serves, given the algorithm and the device. */
cb_tuning_key cb_tuning_key_of(const cb_request *request);

#endif
