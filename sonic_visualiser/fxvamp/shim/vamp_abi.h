/* The binary layout of version 2 of the Vamp plugin API, declared here so that the build does not require the SDK. */
#ifndef FX_VAMP_ABI_H
#define FX_VAMP_ABI_H

enum { API_VERSION = 2, TIME_DOMAIN = 0, FIXED_RATE = 1, VARIABLE_RATE = 2 };

typedef struct {
    const char *identifier, *name, *description, *unit;
    float minimum, maximum, default_value;
    int is_quantized;
    float quantize_step;
    const char **value_names;
} Parameter;

typedef struct {
    const char *identifier, *name, *description, *unit;
    int has_fixed_bin_count;
    unsigned bin_count;
    const char **bin_names;
    int has_known_extents;
    float minimum, maximum;
    int is_quantized;
    float quantize_step;
    int sample_type;
    float sample_rate;
    int has_duration;
} Output;

typedef struct {
    int is_present, seconds, nanoseconds;
} Time;

typedef union {
    struct {
        Time start;
        unsigned value_count;
        float *values;
        const char *label;
    };
    Time duration;
} Feature;

/* `features` holds `count` features, followed by their `count` durations. */
typedef struct {
    unsigned count;
    Feature *features;
} FeatureList;

typedef struct Descriptor {
    unsigned api_version;
    const char *identifier, *name, *description, *maker;
    int version;
    const char *copyright;
    unsigned parameter_count;
    Parameter **parameters;
    unsigned program_count;
    const char **programs;
    int input_domain;
    void *(*instantiate)(const struct Descriptor *, float rate);
    void (*cleanup)(void *);
    int (*initialise)(void *, unsigned channels, unsigned step, unsigned block);
    void (*reset)(void *);
    float (*get_parameter)(void *, int);
    void (*set_parameter)(void *, int, float);
    unsigned (*get_program)(void *);
    void (*select_program)(void *, unsigned);
    unsigned (*get_preferred_step)(void *);
    unsigned (*get_preferred_block)(void *);
    unsigned (*get_min_channels)(void *);
    unsigned (*get_max_channels)(void *);
    unsigned (*get_output_count)(void *);
    Output *(*get_output)(void *, unsigned);
    void (*release_output)(Output *);
    FeatureList *(*process)(void *, const float *const *channels, int seconds, int nanoseconds);
    FeatureList *(*get_remaining_features)(void *);
    void (*release_features)(FeatureList *);
} Descriptor;

#endif
