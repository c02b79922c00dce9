/* Feature lists for a host, one for each of a plugin's outputs. They are valid until the reader is freed. */
#ifndef FX_FEATURE_LISTS_H
#define FX_FEATURE_LISTS_H

#include "manifest.h"

/* Returns NULL if the reply does not hold exactly the plugin's outputs. */
FeatureList *read_features(Reader *reply, const Plugin *plugin);
/* Returns one feature labelled with `error` for each output, since Vamp has no error status after initialisation. */
FeatureList *create_error_features(Reader *storage, const Plugin *plugin, Time start, const char *error);

#endif
