#include "kernel/source/unit/headers.h"

#include <string.h>

#include "kernel/source/cell/inclusion.h"
#include "kernel/system/process.h"
#include "runtime/shared/places.h"

#define DEVICE_NAMESPACES "cooperative_groups nvcuda wmma cub"

// A header whose name starts with `prefix` goes to `sides`, in units with a name that `names`
// matches; nvcc gets it whatever the sides. One that is in no row goes to the host, and to the
// device if we have a stand-in for it.
static const struct {
    const char *prefix;
    Side sides;
    const char *names;
} known_headers[] = {
    {"cooperative_groups", SIDE_DEVICE, "cooperative_groups"},
    {"mma.h", SIDE_DEVICE, "nvcuda|wmma"},
    {"cub/device/", 0, "cub"},
    {"cub/", SIDE_DEVICE, "cub"},
    {"cuda_pipeline", SIDE_DEVICE, "__pipeline_\\w+|nvcuda"},
    {"cuda_awbarrier", SIDE_DEVICE, "__mbarrier_\\w+|nvcuda"},
    {"cuda/", SIDE_BOTH, "cuda"},
    {"cuda.h", SIDE_BOTH, "(cu[A-Z]|CU)\\w+|cudaError_enum"},
    {"cuda_fp16", SIDE_BOTH, "\\w*half\\w*"},
    {"cuda_bf16", SIDE_BOTH, "\\w*bfloat16\\w*"},
    {"cuda_fp", SIDE_BOTH, "__(nv|NV)_\\w+"},
    {"cuComplex", SIDE_BOTH, "\\w*cu\\w*Complex\\w*"},
    {"math_constants", SIDE_BOTH, "CUDART_\\w+"},
    {"curand_kernel", SIDE_BOTH, "(?i)curand\\w+"},
    {"thrust/", 0, "thrust"},
    {"cublas", SIDE_HOST, "(?i)cublas\\w+"},
    {"cusolver", SIDE_HOST, "(?i)cu(solver|blas|sparse)\\w+"},
    {"cusparse", SIDE_HOST, "(?i)cusparse\\w+"},
    {"cufft", SIDE_HOST, "(?i)cufft\\w+"},
    {"curand", SIDE_HOST, "(?i)curand\\w+"},
    {"nvtx3/", SIDE_HOST, "(?i)nvtx\\w+"},
    {"nvToolsExt", SIDE_HOST, "(?i)nvtx\\w+"},
    {"cudnn", SIDE_HOST, "(?i)cudnn\\w+"},
    // What the preludes have already, or only nvcc's own front end can read.
    {"cuda_runtime", 0, ""},
    {"device_", 0, ""},
    {"math_functions.h", 0, ""},
    {"sm_", 0, ""},
};

// Headers that a name brings in unasked, because under nvcc some other header usually has. Those
// with a `scope` need that name in the unit too.
static const struct {
    const char *header;
    Side sides;
    const char *scope, *names;
} implied_headers[] = {
    {"cuda_fp16.h", SIDE_BOTH, "", "half2?|__half\\w*|__float2+half\\w*"},
    {"cuda_bf16.h", SIDE_BOTH, "", "(__)?nv_bfloat162?|__float2+bfloat16\\w*"},
    {"cuda_fp8.h", SIDE_BOTH, "", "__nv_fp8\\w+"},
    {"cuComplex.h", SIDE_BOTH, "",
     "(make_)?cu(Float|Double)?Complex|cuComplex(FloatToDouble|DoubleToFloat)|"
     "cuC(real|imag|add|sub|mul|div|abs|fma|onj)f?"},
    {"cufft.h", SIDE_DEVICE, "", "cufft(Double)?(Real|Complex)|CUFFT_(FORWARD|INVERSE)"},
    {"algorithm", SIDE_DEVICE, "std", "clamp|(min|max)_element|min|max"},
    {"array", SIDE_DEVICE, "std", "array"},
    {"limits", SIDE_DEVICE, "std", "numeric_limits"},
    {"tuple", SIDE_DEVICE, "std", "(\\w+_)?tuple\\w*|tie|apply"},
    {"utility", SIDE_DEVICE, "std", "(make_)?pair|declval|exchange|as_const|\\w+_sequence\\w*"},
    {"type_traits", SIDE_DEVICE, "std",
     "(is|add|remove)_\\w+|(enable_if|conditional|decay|common_type|make_(un)?signed|"
     "underlying_type|invoke_result)(_t)?|(true|false)_type|\\w+_constant|void_t|"
     "\\w+junction(_v)?"},
};

// The host's containers, whose sizes NVRTC takes from a stand-in. nvcc reads the real ones.
static const char host_containers[] =
    "vector|string|(shared|unique|weak)_ptr|(unordered_)?(multi)?(map|set)|list|deque|function";

// `outside` has one name on each line.
static bool names_any(const char *outside, const char *names) {
    static GHashTable *compiled;
    if (!compiled)
        compiled = g_hash_table_new(NULL, NULL);
    GRegex *regex = g_hash_table_lookup(compiled, names);
    if (!regex) {
        g_autofree char *pattern = g_strdup_printf("^(%s)$", names);
        g_hash_table_insert(compiled, (void *)names,
                            regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL));
    }
    return !*names || g_regex_match(regex, outside, 0, NULL);
}

static void add_outside_names(const Scope *scope, const Mentions *mentions, GString *names) {
    FOR_EACH (const char, name, mentions->names) {
        const GPtrArray *own = scope_find(scope, name);
        const Item *first = own && own->len > 0 ? own->pdata[0] : NULL;
        bool is_own = first && first->kind != ITEM_USING && !item_is_namespace(first);
        MentionFlags use = mentions_of(mentions, name);
        if (use != MENTION_BOUND && (!is_own || use & MENTION_MEMBER))
            g_string_append_printf(names, "%s\n", name);
    }
}

// The names in the unit that are not the notebook's own.
static char *find_outside_names(const Reach *reach) {
    GString *names = g_string_new(NULL);
    add_outside_names(reach->scope, reach->extra, names);
    FOR_EACH (const Part, part, reach->parts) {
        add_outside_names(reach->scope, part->uses->mentions, names);
        if (g_str_has_prefix(part->item->enclosure.path, "std::"))
            g_string_append(names, "std\n");
    }
    return g_string_free(names, FALSE);
}

static bool has_stand_in(const char *header) {
    g_autofree char *folder = process_sibling_path("include/device");
    g_autofree char *path = g_build_filename(folder, header, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool is_wanted(const Reach *reach, const Item *include, const char *header,
                      const char *outside) {
    if (item_span(include).begin->includes_library)
        return reach->side == SIDE_BOTH;
    // A cell's own includes are compiled even if unused, so that a wrong one fails that cell.
    bool is_own = include->cell == reach->cell;
    for (size_t i = 0; i < G_N_ELEMENTS(known_headers); i++) {
        Side sides = known_headers[i].sides;
        if (!g_str_has_prefix(header, known_headers[i].prefix))
            continue;
        if (reach->side != SIDE_BOTH && !(sides & reach->side))
            return false;
        bool tries_it = is_own && (reach->side != SIDE_DEVICE || sides == SIDE_DEVICE);
        return tries_it || names_any(outside, known_headers[i].names);
    }
    // <cmath> and its kin declare global names too, so they count as C's.
    bool is_cpp_library = !strpbrk(header, "./") && header[0] != 'c';
    if (reach->side == SIDE_DEVICE) // The C++ library's stand-ins come by name instead.
        return !is_cpp_library && has_stand_in(header);
    return is_own || !is_cpp_library || names_any(outside, "std");
}

// NDEBUG, _GNU_SOURCE, CUB_STDERR. Any other macro could only break a system header.
static bool may_steer_headers(const Item *macro) {
    const char *name = item_name(macro);
    return macro->kind == ITEM_MACRO && !macro->macro->is_function_like &&
           (name[0] == '_' || g_str_equal(name, "NDEBUG") ||
            g_str_has_suffix(name, "_IMPLEMENTATION") ||
            g_regex_match_simple(
                "^(CUDA|CUB|THRUST|CCCL|EIGEN|BOOST|GLM?|CUBLAS|FMT|CUTLASS|CUTE)_", name, 0, 0));
}

static void write_steering_macros(const Item *include, Side side, GHashTable *written,
                                  GString *out) {
    FOR_EACH (Item, item, include->cell->items) {
        if (item == include)
            return;
        if (may_steer_headers(item) && item->sides & side && g_hash_table_add(written, item))
            g_string_append_printf(out, "#undef %s\n%s\n", item_name(item),
                                   item_span(item).begin->text);
    }
}

static void add_lasting_lines(const Scope *scope, GPtrArray *items) {
    const GPtrArray *everywhere = scope_owned_by(scope, OWNER_EVERYTHING);
    FOR_EACH (Item, item, everywhere)
        g_ptr_array_add(items, item);
}

// A program gets the notebook's includes only with a definition of the notebook's.
static GPtrArray *list_lasting_lines(const Reach *reach) {
    GPtrArray *items = g_ptr_array_new();
    bool borrows = false;
    FOR_EACH (const Part, part, reach->parts)
        borrows |= reach->cell->is_program && part->item->cell != reach->cell;
    if (borrows)
        add_lasting_lines(scope_parent(reach->scope), items);
    add_lasting_lines(reach->scope, items);
    items_sort(items);
    return items;
}

// A header that only nvcc reads is not compiled until it is used, but a wrong name fails at once.
static bool is_only_looked_for(const Reach *reach, const Item *include, const char *header) {
    return reach->side == SIDE_HOST && include->cell == reach->cell && header &&
           (g_str_has_prefix(header, "thrust/") || g_str_has_prefix(header, "cub/device/"));
}

// Writes `directive` in the place of the user's `line`.
static void write_at(const Token *line, const char *directive, GString *out, json_t *places) {
    g_autofree char *file = g_strdup_printf("icuda@%zu", json_object_size(places));
    places_add(places, file, line->label, line->line - 1);
    g_string_append_printf(out, "#line 1 \"%s\"\n%s\n", file, directive);
}

// An #include would not do: g++ is silent about a file that __has_include has already missed.
static void write_search(const Token *line, const char *header, GString *out, json_t *places) {
    g_autofree char *error = g_strdup_printf("#error %s: No such file or directory", header);
    g_string_append_printf(out, "#if !__has_include(<%s>)\n", header);
    write_at(line, error, out, places);
    g_string_append(out, "#endif\n");
}

static void write_include(const Token *line, Side side, GString *out, json_t *places) {
    bool is_guarded = side == SIDE_BOTH && line->sides != SIDE_BOTH;
    if (is_guarded)
        g_string_append_printf(out, "#if%sdef __CUDA_ARCH__\n",
                               line->sides == SIDE_HOST ? "n" : "");
    write_at(line, line->text, out, places);
    if (is_guarded)
        g_string_append(out, "#endif\n");
}

static void write_implied(Side side, const char *outside, GString *out) {
    for (size_t i = 0; i < G_N_ELEMENTS(implied_headers); i++)
        if (implied_headers[i].sides & side && names_any(outside, implied_headers[i].scope) &&
            names_any(outside, implied_headers[i].names))
            g_string_append_printf(out, "#include <%s>\n", implied_headers[i].header);
    if (side == SIDE_DEVICE && names_any(outside, "std") && names_any(outside, host_containers))
        g_string_append(out, "#include <icuda/host_library.h>\n");
}

void headers_write(const Reach *reach, GString *out, json_t *places) {
    g_autofree char *outside = find_outside_names(reach);
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) items = reach->is_as_written ? NULL : list_lasting_lines(reach);
    FOR_EACH (const Item, item, items) {
        const Token *line = item_span(item).begin;
        g_autofree char *header = item->kind == ITEM_INCLUDE ? inclusion_header_name(line) : NULL;
        if (is_only_looked_for(reach, item, header))
            write_search(line, header, out, places);
        if (item->kind != ITEM_INCLUDE || !(item->sides & reach->side) ||
            !is_wanted(reach, item, header ? header : ".", outside))
            continue;
        write_steering_macros(item, reach->side, written, out);
        write_include(line, reach->side, out, places);
    }
    write_implied(reach->side, outside, out);
}

char *headers_of_thrust(const Reach *reach) {
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) items = list_lasting_lines(reach);
    bool has_any = false;
    FOR_EACH (const Item, item, items) {
        if (item->kind != ITEM_INCLUDE || !(item->sides & SIDE_HOST))
            continue;
        write_steering_macros(item, SIDE_HOST, written, out);
        g_autofree char *header = inclusion_header_name(item_span(item).begin);
        if (!header || !g_regex_match_simple("^(thrust|cub|cuda)/", header, G_REGEX_RAW, 0))
            continue;
        g_string_append_printf(out, "#include <%s>\n", header);
        has_any |= !g_str_has_prefix(header, "cuda/");
    }
    return has_any ? g_strdup(out->str) : NULL;
}

bool headers_has_host_only_library(const Reach *host) {
    g_autoptr(GPtrArray) items = list_lasting_lines(host);
    FOR_EACH (const Item, item, items) {
        g_autofree char *header =
            item->kind == ITEM_INCLUDE ? inclusion_header_name(item_span(item).begin) : NULL;
        if (header && !has_stand_in(header) && !g_str_has_suffix(header, ".h"))
            return true;
    }
    return false;
}

bool headers_need_device(const Uses *uses) {
    FOR_EACH (const char, name, uses->mentions->names)
        if (word_in(name, DEVICE_NAMESPACES " cg"))
            return true;
    return false;
}

bool headers_device_knows_namespace(const Scope *scope, Span using) {
    if (!token_is(using.begin, "using"))
        return true;
    const Token *first = using.begin + 1;
    first += token_is(first, "namespace");
    first += token_is(first, "::");
    if (token_is(first, "std")) // Not std::chrono and the like.
        return !token_is(first + 1, "::") || !token_is(using.begin + 1, "namespace");
    return first->text && (token_in(first, DEVICE_NAMESPACES " cuda") ||
                           scope_find_kind(scope, first->text, ITEM_TYPE, SIDE_DEVICE));
}
