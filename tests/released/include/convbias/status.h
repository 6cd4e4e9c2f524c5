/* How a call ended. */
#ifndef CONVBIAS_STATUS_H
#define CONVBIAS_STATUS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    CB_OK,
    CB_INVALID,   /* the request makes no sense, on any machine */
    CB_DECLINED,  /* it is valid, but this algorithm, build or machine does not take it */
    CB_NO_MEMORY, /* on the host or the device */
    CB_FAILED     /* a file, a driver or a kernel failed */
} cb_status;

/* Why this thread's last failing call failed. The next failure overwrites it. */
const char *cb_last_error(void);

/* The library prints nothing. Set this, before any other call, to hear warnings such as an ignored tuning entry. */
void cb_set_warning_handler(void (*handler)(const char *message));

#ifdef __cplusplus
}
#endif

#endif
