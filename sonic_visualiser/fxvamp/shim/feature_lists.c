#include "feature_lists.h"

#include <math.h>

enum { NANOSECONDS_PER_SECOND = 1000000000, ERROR_DURATION_SECONDS = 1 };

/* Allocates `count` features in `list`, and returns their values as one array. */
static float *allocate_list(Reader *storage, FeatureList *list, unsigned count, unsigned bin_count) {
    list->features = reader_allocate(storage, count, 2 * sizeof(Feature));
    float *values = reader_allocate(storage, (size_t)count * bin_count, sizeof *values);
    list->count = values ? count : 0;
    for (unsigned i = 0; i < list->count; i++) {
        list->features[i].value_count = bin_count;
        list->features[i].values = values + (size_t)i * bin_count;
    }
    return values;
}

static Time read_time(Reader *reply) {
    int seconds = (int)read_uint32(reply);
    int nanoseconds = (int)read_uint32(reply);
    if (nanoseconds <= -NANOSECONDS_PER_SECOND || nanoseconds >= NANOSECONDS_PER_SECOND) reply->failed = true;
    return (Time){true, seconds, nanoseconds};
}

static void read_list(Reader *reply, FeatureList *list, const Output *output) {
    size_t value_bytes = output->bin_count * sizeof(float);
    /* Two times of two integers each, the values, and the label's terminator. */
    size_t min_feature_bytes = 4 * sizeof(int32_t) + value_bytes + 1;
    unsigned count = read_count(reply, min_feature_bytes);
    float *values = allocate_list(reply, list, count, output->bin_count);
    for (unsigned i = 0; i < list->count; i++) {
        list->features[i].start = read_time(reply);
        Time duration = read_time(reply);
        if (output->has_duration) list->features[count + i].duration = duration;
    }
    read_bytes(reply, values, count * value_bytes);
    for (unsigned i = 0; i < list->count; i++) list->features[i].label = read_string(reply);
}

FeatureList *read_features(Reader *reply, const Plugin *plugin) {
    FeatureList *lists = reader_allocate(reply, plugin->output_count, sizeof *lists);
    for (unsigned i = 0; lists && i < plugin->output_count; i++) read_list(reply, &lists[i], &plugin->outputs[i]);
    return reply->failed || reply->remaining ? NULL : lists;
}

FeatureList *create_error_features(Reader *storage, const Plugin *plugin, Time start, const char *error) {
    reader_free(storage);
    FeatureList *lists = reader_allocate(storage, plugin->output_count, sizeof *lists);
    for (unsigned i = 0; lists && i < plugin->output_count; i++) {
        const Output *output = &plugin->outputs[i];
        float *values = allocate_list(storage, &lists[i], 1, output->bin_count);
        if (!values) break;
        /* Some hosts drop the labels of a curve, and zeros would look like a valid result. */
        for (unsigned bin = 0; output->sample_type == FIXED_RATE && bin < output->bin_count; bin++) values[bin] = NAN;
        lists[i].features[0].start = (Time){true, start.seconds, start.nanoseconds};
        lists[i].features[0].label = error;
        lists[i].features[1].duration = (Time){output->has_duration, ERROR_DURATION_SECONDS, 0};
    }
    return lists;
}
