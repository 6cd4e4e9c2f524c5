/* A text file that the build has put into the program, with scripts/build/embed.py. */
#ifndef CB_LAYOUTS_SUPPORT_EMBEDDED_H
#define CB_LAYOUTS_SUPPORT_EMBEDDED_H

typedef struct {
    const char *name, *text; /* the name has no folder */
} cb_embedded;

#endif
