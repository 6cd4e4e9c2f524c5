/* Users' own kernels, adapted from <convbias/plugin.h> onto the registry. */
#ifndef CB_ALGOS_PLUGIN_H
#define CB_ALGOS_PLUGIN_H

#include "layouts/base.h"

/* Registers every kernel of the shared object at `path`, which stays loaded. Loading one twice does nothing.
 * CB_INVALID names the path and the fault: a missing symbol, another interface version, a name that is taken. */
cb_status cb_plugin_load(const char *path);

#endif
