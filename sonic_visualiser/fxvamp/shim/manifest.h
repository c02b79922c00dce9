/* The plugins that the manifest beside this library describes. native/manifest.py writes it. */
#ifndef FX_MANIFEST_H
#define FX_MANIFEST_H

#include "reader.h"
#include "vamp_abi.h"

typedef struct {
    /* The first member, so that the host's descriptor pointer can be cast to a Plugin pointer. */
    Descriptor descriptor;
    const char *descriptor_json;
    unsigned output_count;
    Output *outputs;
} Plugin;

typedef struct {
    Reader storage;
    const char **command;
    unsigned plugin_count;
    Plugin *plugins;
} Manifest;

/* Each descriptor starts as a copy of `common`. A missing or damaged manifest gives a plugin_count of 0. */
void manifest_load(Manifest *manifest, const Descriptor *common);

#endif
