#include "kernel/cli/install.h"

#include <errno.h>
#include <stdlib.h>

#include "kernel/jupyter/connection.h"
#include "kernel/system/version.h"
#include "runtime/shared/embed.h"

// These files are part of the binary, so that it installs itself from anywhere.
EMBED(spec_template, "kernelspec/kernel.json");
EMBED(logo_png, "kernelspec/logo-64x64.png");
EMBED(logo_svg, "kernelspec/logo-svg.svg");
EMBED(package_template, "package/labextension/package.json");
EMBED(entry_js, "package/labextension/remoteEntry.js");
EMBED(plugins_js, "package/labextension/plugins.js");
EMBED(cells_js, "package/labextension/cells.js");
EMBED(drafts_js, "package/labextension/drafts.js");
EMBED(highlighting_js, "package/labextension/highlighting.js");
EMBED(underlines_js, "package/labextension/underlines.js");

typedef struct {
    const char *name, *bytes, *end;
} Embedded;

static const Embedded logos[] = {
    {"logo-64x64.png", logo_png, logo_png_end},
    {"logo-svg.svg", logo_svg, logo_svg_end},
    {0},
};
static const Embedded scripts[] = {
    {"remoteEntry.js", entry_js, entry_js_end},
    {"plugins.js", plugins_js, plugins_js_end},
    {"cells.js", cells_js, cells_js_end},
    {"drafts.js", drafts_js, drafts_js_end},
    {"highlighting.js", highlighting_js, highlighting_js_end},
    {"underlines.js", underlines_js, underlines_js_end},
    {0},
};

static const char *setting(const char *name) {
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

char *install_user_folder(void) {
    const char *chosen = setting("JUPYTER_DATA_DIR");
    return chosen ? g_strdup(chosen) : g_build_filename(g_get_user_data_dir(), "jupyter", NULL);
}

static char *ask_python_for_prefix(void) {
    char *argv[] = {"python3", "-c", "import sys; sys.stdout.write(sys.prefix)", NULL};
    g_autofree char *prefix = NULL;
    int status = 0;
    bool ran = g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &prefix, NULL,
                            &status, NULL);
    return ran && status == 0 ? g_steal_pointer(&prefix) : NULL;
}

char *install_environment_folder(Error *err) {
    const char *active = setting("VIRTUAL_ENV") ? setting("VIRTUAL_ENV") : setting("CONDA_PREFIX");
    g_autofree char *prefix = active ? g_strdup(active) : ask_python_for_prefix();
    if (prefix)
        return install_prefix_folder(prefix, err);
    error_set(err, ERROR_USAGE, "no Python environment is active; name one with --prefix DIR");
    return NULL;
}

char *install_prefix_folder(const char *prefix, Error *err) {
    if (*prefix)
        return g_build_filename(prefix, "share", "jupyter", NULL);
    error_set(err, ERROR_USAGE, "the prefix is empty");
    return NULL;
}

static bool write_file(const char *folder, const char *name, const char *bytes, gssize size,
                       Error *err) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents(path, bytes, size, &cause) ||
           error_set(err, ERROR_USAGE, "%s", cause->message);
}

static bool write_embedded(const char *folder, const Embedded *files, Error *err) {
    for (; files->name; files++)
        if (!write_file(folder, files->name, files->bytes, files->end - files->bytes, err))
            return false;
    return true;
}

bool install_starts_this_program(const char *command, const char *spec_folder) {
    g_autoptr(GString) expanded = g_string_new(command);
    g_string_replace(expanded, "{resource_dir}", spec_folder, 0);
    g_autofree char *program = g_find_program_in_path(expanded->str);
    g_autofree char *started = program ? realpath(program, NULL) : NULL;
    g_autofree char *binary = realpath("/proc/self/exe", NULL);
    return started && g_strcmp0(started, binary) == 0;
}

// The template's command leads to a binary that is installed under the same prefix, wherever that
// is moved. Any other binary is named by its absolute path.
static bool choose_command(json_t *argv, const char *folder, Error *err) {
    g_autofree char *binary = g_file_read_link("/proc/self/exe", NULL);
    return install_starts_this_program(json_string_value(json_array_get(argv, 0)), folder) ||
           json_array_set_new(argv, 0, json_string(binary)) == 0 ||
           error_set(err, ERROR_USAGE, "the path of this program is unknown, or is not UTF-8");
}

static char *spec_text(const char *folder, Error *err) {
    json_auto_t *spec =
        json_loadb(spec_template, (size_t)(spec_template_end - spec_template), 0, NULL);
    if (!choose_command(json_object_get(spec, "argv"), folder, err))
        return NULL;
    if (connection_can_encrypt())
        json_object_set_new(json_object_get(spec, "metadata"), "supported_encryption",
                            json_pack("[s]", "curve"));
    return json_dumps(spec, JSON_INDENT(2));
}

static bool make_folder(const char *folder, Error *err) {
    return g_mkdir_with_parents(folder, 0755) == 0 ||
           error_set(err, ERROR_USAGE, "cannot create %s: %s", folder, g_strerror(errno));
}

char *install_kernelspec(const char *data_folder, Error *err) {
    g_autofree char *folder = g_build_filename(data_folder, "kernels", "icuda", NULL);
    g_autofree char *spec = make_folder(folder, err) ? spec_text(folder, err) : NULL;
    bool ok = spec && write_embedded(folder, logos, err) &&
              write_file(folder, "kernel.json", spec, -1, err);
    return ok ? g_steal_pointer(&folder) : NULL;
}

char *install_extension(const char *data_folder, Error *err) {
    g_autofree char *folder = g_build_filename(data_folder, "labextensions", "icuda", NULL);
    json_auto_t *package =
        json_loadb(package_template, (size_t)(package_template_end - package_template), 0, NULL);
    json_object_set_new(package, "version", json_string(ICUDA_VERSION));
    g_autofree char *text = json_dumps(package, JSON_INDENT(2));
    bool ok = make_folder(folder, err) && write_embedded(folder, scripts, err) &&
              write_file(folder, "package.json", text, -1, err);
    return ok ? g_steal_pointer(&folder) : NULL;
}
