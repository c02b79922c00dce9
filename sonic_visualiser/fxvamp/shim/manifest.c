#define _GNU_SOURCE
#include "manifest.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_MANIFEST_BYTES = 1 << 26, MIN_RECORD_BYTES = 16, MAX_PATH_BYTES = 4096 };

/* Loads the file that has the library's path with the suffix .manifest into `reader`. */
static bool read_manifest_file(Reader *reader) {
    static const char address_in_library = 0;
    Dl_info library;
    const char *suffix = dladdr(&address_in_library, &library) ? strrchr(library.dli_fname, '.') : NULL;
    if (!suffix) return false;
    char path[MAX_PATH_BYTES];
    snprintf(path, sizeof path, "%.*s.manifest", (int)(suffix - library.dli_fname), library.dli_fname);
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    struct stat status;
    bool is_within_limit = fstat(fileno(file), &status) == 0 && status.st_size <= MAX_MANIFEST_BYTES;
    char *bytes = is_within_limit ? reader_open(reader, (size_t)status.st_size) : NULL;
    bool is_complete = bytes && fread(bytes, 1, reader->remaining, file) == reader->remaining;
    fclose(file);
    return is_complete;
}

static void read_parameter(Reader *reader, Parameter *parameter) {
    parameter->identifier = read_string(reader);
    parameter->name = read_string(reader);
    parameter->description = read_string(reader);
    parameter->unit = read_string(reader);
    parameter->minimum = read_float(reader);
    parameter->maximum = read_float(reader);
    parameter->default_value = read_float(reader);
    /* The range 0 to 1 marks a boolean, which hosts show as a checkbox. */
    parameter->is_quantized = parameter->minimum == 0 && parameter->maximum == 1;
    parameter->quantize_step = parameter->is_quantized ? 1 : 0;
}

static void read_output(Reader *reader, Output *output) {
    output->identifier = read_string(reader);
    output->name = read_string(reader);
    output->description = read_string(reader);
    output->unit = read_string(reader);
    output->sample_rate = read_float(reader);
    output->sample_type = output->sample_rate > 0 ? FIXED_RATE : VARIABLE_RATE;
    output->has_duration = read_uint32(reader) != 0;
    output->has_known_extents = read_uint32(reader) != 0;
    output->maximum = 1;
    output->has_fixed_bin_count = true;
    output->bin_names = read_string_array(reader, &output->bin_count);
}

static void read_plugin(Reader *reader, Plugin *plugin) {
    Descriptor *descriptor = &plugin->descriptor;
    descriptor->identifier = read_string(reader);
    descriptor->name = read_string(reader);
    descriptor->description = read_string(reader);
    descriptor->maker = read_string(reader);
    descriptor->copyright = read_string(reader);
    plugin->descriptor_json = read_string(reader);
    descriptor->version = (int)read_uint32(reader);

    unsigned count = descriptor->parameter_count = read_count(reader, MIN_RECORD_BYTES);
    Parameter *parameters = reader_allocate(reader, count, sizeof *parameters);
    descriptor->parameters = reader_allocate(reader, count, sizeof *descriptor->parameters);
    for (unsigned i = 0; i < count && !reader->failed; i++) {
        descriptor->parameters[i] = &parameters[i];
        read_parameter(reader, &parameters[i]);
    }

    plugin->output_count = read_count(reader, MIN_RECORD_BYTES);
    plugin->outputs = reader_allocate(reader, plugin->output_count, sizeof *plugin->outputs);
    for (unsigned i = 0; i < plugin->output_count && !reader->failed; i++) read_output(reader, &plugin->outputs[i]);
}

static bool read_manifest(Manifest *manifest, const Descriptor *common) {
    Reader *reader = &manifest->storage;
    if (!read_manifest_file(reader) || read_uint32(reader) != PROTOCOL) return false;
    unsigned argument_count;
    manifest->command = read_string_array(reader, &argument_count);
    manifest->plugin_count = read_count(reader, MIN_RECORD_BYTES);
    manifest->plugins = reader_allocate(reader, manifest->plugin_count, sizeof *manifest->plugins);
    for (unsigned i = 0; i < manifest->plugin_count && !reader->failed; i++) {
        manifest->plugins[i].descriptor = *common;
        read_plugin(reader, &manifest->plugins[i]);
    }
    return argument_count && !reader->failed && !reader->remaining;
}

void manifest_load(Manifest *manifest, const Descriptor *common) {
    if (read_manifest(manifest, common)) return;
    manifest->plugin_count = 0;
    fputs("fxplugins: the plugin's manifest is missing or damaged; run `fxplugins vamp install`\n", stderr);
}
