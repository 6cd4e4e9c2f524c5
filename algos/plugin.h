/* Users' own kernels, adapted from <convbias/plugin.h> onto the registry. */
#ifndef CB_ALGOS_PLUGIN_H
#define CB_ALGOS_PLUGIN_H

#include "layouts/support/base.h"

/* Registers every kernel of the shared object that `text` names, which stays loaded. Loading one twice does nothing.
 * With NAME=PATH, its kernels are NAME.KERNEL, or NAME if it has only one. CB_INVALID names the path and the fault: a
 * missing symbol, another interface version, a name that is taken. */
cb_status cb_plugin_load(const char *text);

/* The PATH in that text. */
const char *cb_plugin_path(const char *text);

#endif
