/* The Vamp entry points. They relay audio to a Python worker, and its features back: see native/protocol.py. */
#include <stdlib.h>
#include <string.h>

#include "feature_lists.h"
#include "worker.h"

enum { PREFERRED_BLOCK_FRAMES = 8192, START_TIMEOUT_FACTOR = 2, AUDIO_SECONDS_PER_TIMEOUT = 600 };

typedef struct {
    const Plugin *plugin;
    float sample_rate;
    float *parameters;
    unsigned channel_count, step_size, block_size;
    Worker worker;
    /* CHUNK_FRAMES for each channel. Buffering avoids a system call for each small block. */
    float *chunk;
    unsigned buffered_frames;
    uint64_t total_frames;
    Time start_time;
    FeatureList *empty_features;
    Reader reply;
} Instance;

static Manifest manifest;

static void cleanup(void *handle) {
    Instance *self = handle;
    worker_stop(&self->worker);
    reader_free(&self->reply);
    free(self->parameters);
    free(self->chunk);
    free(self->empty_features);
    free(self);
}

static void *instantiate(const Descriptor *descriptor, float sample_rate) {
    Instance *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->plugin = (const Plugin *)descriptor;
    self->sample_rate = sample_rate;
    self->parameters = calloc(descriptor->parameter_count + 1, sizeof *self->parameters);
    self->empty_features = calloc(self->plugin->output_count + 1, sizeof *self->empty_features);
    if (!self->parameters || !self->empty_features) {
        cleanup(self);
        return NULL;
    }
    for (unsigned i = 0; i < descriptor->parameter_count; i++) {
        self->parameters[i] = descriptor->parameters[i]->default_value;
    }
    return self;
}

/* Starts a new worker and sends it the request. A worker analyses one recording. */
static bool start_analysis(Instance *self) {
    Worker *worker = &self->worker;
    const char *descriptor_json = self->plugin->descriptor_json;
    struct {
        uint32_t protocol, channel_count, block_size, descriptor_bytes;
        float sample_rate;
    } request = {PROTOCOL, self->channel_count, self->block_size, (uint32_t)strlen(descriptor_json), self->sample_rate};
    self->total_frames = self->buffered_frames = 0;
    self->start_time = (Time){0};
    worker_start(worker, manifest.command);
    worker_set_deadline(worker, START_TIMEOUT_FACTOR);
    worker_send(worker, &request, sizeof request);
    worker_send(worker, descriptor_json, request.descriptor_bytes);
    worker_send(worker, self->parameters, self->plugin->descriptor.parameter_count * sizeof(float));
    if (!worker_receive(worker, &self->reply)) return false;
    uint32_t timeout_seconds = read_uint32(&self->reply);
    if (timeout_seconds) worker->timeout_seconds = timeout_seconds;
    return true;
}

static int initialise(void *handle, unsigned channel_count, unsigned step_size, unsigned block_size) {
    Instance *self = handle;
    bool is_supported = channel_count && channel_count <= MAX_CHANNELS && step_size &&
                        step_size <= block_size && block_size <= MAX_BLOCK_FRAMES;
    free(self->chunk);
    self->chunk = is_supported ? malloc(sizeof(float) * CHUNK_FRAMES * channel_count) : NULL;
    if (!self->chunk) {
        worker_fail(&self->worker, "unsupported channel count %u, block size %u or step size %u", channel_count,
                    block_size, step_size);
        return false;
    }
    self->channel_count = channel_count;
    self->step_size = step_size;
    self->block_size = block_size;
    return start_analysis(self);
}

static void reset(void *handle) {
    Instance *self = handle;
    bool is_unused = self->worker.pid && !self->total_frames;
    if (self->chunk && !is_unused) start_analysis(self);
}

static void send_chunk(Instance *self) {
    int32_t header[] = {(int32_t)self->buffered_frames, self->start_time.seconds, self->start_time.nanoseconds};
    worker_send(&self->worker, header, sizeof header);
    for (size_t channel = 0; channel < self->channel_count; channel++) {
        worker_send(&self->worker, self->chunk + channel * CHUNK_FRAMES, self->buffered_frames * sizeof(float));
    }
    self->buffered_frames = 0;
}

static FeatureList *process(void *handle, const float *const *channels, int seconds, int nanoseconds) {
    Instance *self = handle;
    if (!self->total_frames) self->start_time = (Time){true, seconds, nanoseconds};
    /* Blocks may overlap, and only the last `step_size` frames of each block after the first are new. */
    unsigned offset = self->total_frames ? self->block_size - self->step_size : 0;
    self->total_frames += self->block_size - offset;
    while (self->worker.pid && offset < self->block_size) {
        unsigned free_frames = CHUNK_FRAMES - self->buffered_frames;
        unsigned count = self->block_size - offset < free_frames ? self->block_size - offset : free_frames;
        for (size_t channel = 0; channel < self->channel_count; channel++) {
            float *target = self->chunk + channel * CHUNK_FRAMES + self->buffered_frames;
            memcpy(target, channels[channel] + offset, count * sizeof(float));
        }
        offset += count;
        self->buffered_frames += count;
        if (self->buffered_frames == CHUNK_FRAMES) {
            worker_set_deadline(&self->worker, 1);
            send_chunk(self);
        }
    }
    return self->empty_features;
}

static FeatureList *get_remaining_features(void *handle) {
    Instance *self = handle;
    Worker *worker = &self->worker;
    if (!worker->pid && !worker->error[0]) return self->empty_features;
    FeatureList *lists = NULL;
    if (worker->pid) {
        /* Some methods decode only at the end, so the deadline grows with the duration. */
        worker_set_deadline(worker, 1 + (double)self->total_frames / self->sample_rate / AUDIO_SECONDS_PER_TIMEOUT);
        if (self->buffered_frames) send_chunk(self);
        /* An empty chunk ends the audio. */
        send_chunk(self);
        if (worker_receive(worker, &self->reply)) lists = read_features(&self->reply, self->plugin);
        if (!lists) worker_fail(worker, "the worker's reply does not match the plugin's outputs");
        worker_stop(worker);
    }
    if (!lists) lists = create_error_features(&self->reply, self->plugin, self->start_time, worker->error);
    return lists ? lists : self->empty_features;
}

static float *find_parameter(Instance *self, int index) {
    return (unsigned)index < self->plugin->descriptor.parameter_count ? &self->parameters[index] : NULL;
}

static float get_parameter(void *handle, int index) {
    float *parameter = find_parameter(handle, index);
    return parameter ? *parameter : 0;
}

static void set_parameter(void *handle, int index, float value) {
    float *parameter = find_parameter(handle, index);
    if (parameter) *parameter = value;
}

static unsigned get_output_count(void *handle) { return ((Instance *)handle)->plugin->output_count; }

static Output *get_output(void *handle, unsigned index) {
    return index < get_output_count(handle) ? &((Instance *)handle)->plugin->outputs[index] : NULL;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
static unsigned get_program(void *handle) { return 0; }
static void select_program(void *handle, unsigned program) {}
static unsigned get_preferred_block(void *handle) { return PREFERRED_BLOCK_FRAMES; }
static unsigned get_min_channels(void *handle) { return 1; }
static unsigned get_max_channels(void *handle) { return MAX_CHANNELS; }
/* The manifest owns the outputs, and each instance its features. */
static void release_output(Output *output) {}
static void release_features(FeatureList *lists) {}

__attribute__((constructor)) static void load_library(void) {
    static const Descriptor common = {
        .api_version = API_VERSION,
        .input_domain = TIME_DOMAIN,
        .instantiate = instantiate,
        .cleanup = cleanup,
        .initialise = initialise,
        .reset = reset,
        .get_parameter = get_parameter,
        .set_parameter = set_parameter,
        .get_program = get_program,
        .select_program = select_program,
        .get_preferred_step = get_preferred_block,
        .get_preferred_block = get_preferred_block,
        .get_min_channels = get_min_channels,
        .get_max_channels = get_max_channels,
        .get_output_count = get_output_count,
        .get_output = get_output,
        .release_output = release_output,
        .process = process,
        .get_remaining_features = get_remaining_features,
        .release_features = release_features,
    };
    manifest_load(&manifest, &common);
}

__attribute__((destructor)) static void unload_library(void) { reader_free(&manifest.storage); }

__attribute__((visibility("default"))) const Descriptor *vampGetPluginDescriptor(unsigned version, unsigned index) {
    return version >= API_VERSION && index < manifest.plugin_count ? &manifest.plugins[index].descriptor : NULL;
}
