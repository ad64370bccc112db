// notebook->kernels is {"notebook": {name: record}, "program": {name: record}}.
// A record has the "current" and "previous" recipes of the kernels of one name, their "place",
// their cell's "serial", whether they were "seen_by_nvcc", and "instances": {name: record with its
// "symbol"}. A record's "last" is the recipe of the last cell that was compiled with those kernels,
// with their digest at that time. Its result is in the cache, and serves all that the cell reached.
#include "kernel/notebook/kernels.h"

#include "kernel/notebook/recipe.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

// The kernels of one name, while their rows are gathered.
typedef struct {
    const Request *request;
    const char *name;
    json_t *record;
    bool in_program;
    json_t *rows;
    GHashTable *built; // From a cell's unit to what `build_once` made of it. May be NULL.
} Family;

enum { KEPT_INSTANCES = 64 };

static json_t *member(json_t *object, const char *key) {
    if (!json_object_get(object, key))
        json_object_set_new_nocheck(object, key, json_object());
    return json_object_get(object, key);
}

// `name` without its arguments.
static char *family_name_of(const char *name) {
    return g_strstrip(g_strndup(name, strcspn(name, "<(")));
}

// Without its arguments, or the namespaces that have no name.
static char *name_of_definition(const char *symbol) {
    g_autofree char *spelling = text_kernel_spelling(symbol);
    g_autoptr(GString) name = g_string_new(spelling);
    g_string_replace(name, "(anonymous namespace)::", "", 0);
    return family_name_of(name->str);
}

// The compiler's "kernels" of a module, as {name: [kernel]}.
static json_t *group_by_name(const json_t *module) {
    json_t *groups = json_object(), *kernel;
    size_t i;
    json_array_foreach (json_object_get(module, "kernels"), i, kernel) {
        g_autofree char *name = name_of_definition(json_get_string(kernel, "symbol"));
        if (!json_object_get(groups, name))
            json_object_set_new_nocheck(groups, name, json_array());
        json_array_append(json_object_get(groups, name), kernel);
    }
    return groups;
}

static bool is_instance(const char *symbol) {
    g_autofree char *spelling = text_kernel_spelling(symbol);
    return strchr(spelling, '<');
}

static bool have_one_digest(const json_t *a, const json_t *b) {
    return g_str_equal(json_get_string(a, "digest"), json_get_string(b, "digest"));
}

// Takes `recipe`. Returns whether it is an edit.
static bool advance(json_t *record, json_t *recipe) {
    json_t *current = json_object_get(record, "current");
    bool is_edit = !have_one_digest(current, recipe);
    if (is_edit && current)
        json_object_set(record, "previous", current);
    json_object_set_new(record, "current", recipe);
    return is_edit;
}

static void set_place(json_t *record, const Scope *scope, const char *name) {
    g_autoptr(GPtrArray) definitions = recipe_definitions(scope, name);
    g_autoptr(GString) places = g_string_new(NULL);
    unsigned serial = 0;
    FOR_EACH (const Item, item, definitions) {
        g_autofree char *place = item_place(item);
        if (!g_str_has_suffix(places->str, place))
            g_string_append_printf(places, "%s%s", places->len ? " or " : "", place);
        serial = MAX(serial, item->cell->serial);
    }
    json_object_set_new(record, "place", json_text(places->str));
    json_object_set_new(record, "serial", json_integer(serial));
}

static json_t *make_recipe(const Scope *scope, const char *name, const json_t *record,
                           const char *instance) {
    g_autoptr(Cell) empty = cell_new(G_MAXUINT);
    return recipe_for_kernel(empty, scope, name, instance, json_get_bool(record, "seen_by_nvcc"));
}

// An instance for a lambda, or for a type that is local to a cell, exists in that cell alone.
static bool can_be_named(const char *symbol) {
    g_autofree char *whole = text_demangle(symbol);
    return !strstr(whole, "{lambda(") && !strstr(whole, ")::") && !strstr(whole, "__nv_");
}

static json_t *with_digest(const json_t *recipe, const json_t *other) {
    json_t *copy = json_copy((json_t *)recipe);
    json_object_set(copy, "digest", json_object_get(other, "digest"));
    return copy;
}

static void refresh_instances(const Scope *scope, const char *name, json_t *record) {
    const char *spelling;
    json_t *instance;
    json_object_foreach (json_object_get(record, "instances"), spelling, instance) {
        const char *symbol = json_get_string(instance, "symbol");
        if (can_be_named(symbol))
            advance(instance, make_recipe(scope, name, record, symbol));
    }
}

// `whole` is the recipe of the cell that has just compiled these kernels.
static void note_last(json_t *record, const json_t *whole) {
    const json_t *current = json_object_get(record, "current");
    if (json_object_get(whole, "nvrtc") || !json_object_get(current, "nvrtc"))
        json_object_set_new(record, "last", with_digest(whole, current));
}

static void note_instance(const Scope *scope, const char *name, json_t *record, const char *symbol,
                          const json_t *whole) {
    g_autofree char *spelling = text_kernel_spelling(symbol);
    json_t *instances = member(record, "instances"), *instance = member(instances, spelling);
    json_object_set_new(instance, "symbol", json_text(symbol));
    advance(instance, can_be_named(symbol)
                          ? make_recipe(scope, name, record, symbol)
                          : with_digest(whole, json_object_get(record, "current")));
    note_last(instance, whole);
    if (json_object_size(instances) > KEPT_INSTANCES)
        json_object_del(instances, json_object_iter_key(json_object_iter(instances)));
}

static bool reaches_all(const Reach *reach, const char *name) {
    g_autoptr(GPtrArray) definitions = recipe_definitions(reach->scope, name);
    FOR_EACH (const Item, item, definitions)
        if (!g_hash_table_contains(reach->part_of_item, item))
            return false;
    return true;
}

// `compiled` are the kernels of that name which `reach` and its recipe `whole` have given.
static void note_kernel(json_t *record, const Reach *reach, const char *name,
                        const json_t *compiled, const json_t *whole) {
    if (json_object_get(whole, "nvcc"))
        json_object_set_new(record, "seen_by_nvcc", json_true());
    if (advance(record, make_recipe(reach->scope, name, record, NULL)))
        refresh_instances(reach->scope, name, record);
    if (reaches_all(reach, name))
        note_last(record, whole);
    size_t i;
    const json_t *kernel;
    json_array_foreach (compiled, i, kernel)
        if (is_instance(json_get_string(kernel, "symbol")))
            note_instance(reach->scope, name, record, json_get_string(kernel, "symbol"), whole);
}

// A set, in order.
static json_t *kernel_names(const GPtrArray *items) {
    json_t *names = json_object();
    FOR_EACH (const Item, item, items) {
        g_autofree char *name =
            item->is_kernel && !item->is_prototype ? item_full_name(item) : NULL;
        if (name && !text_kernel_is_ours(name))
            member(names, name);
    }
    return names;
}

static void note_program(json_t *kernels, const Compilation *compilation) {
    const Reach *host = compilation->host;
    json_t *records = kernel_names(host->cell->items), *record;
    json_auto_t *whole = compilation->module ? recipe_for_compilation(compilation) : json_object();
    const char *name;
    json_object_foreach (records, name, record) {
        json_auto_t *own = recipe_for_kernel(host->cell, host->scope, name, NULL, false);
        json_object_update(record, json_object_get(member(kernels, "program"), name));
        advance(record, with_digest(whole, own));
        note_last(record, whole);
        set_place(record, host->scope, name);
    }
    json_object_set_new(kernels, "program", records);
}

void kernels_note(Notebook *notebook, const Compilation *compilation) {
    if (compilation->host->cell->is_program) {
        note_program(notebook->kernels, compilation);
        return;
    }
    const Reach *reach = compilation->device ? compilation->device : compilation->host;
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    FOR_EACH (const Part, part, reach->parts)
        g_ptr_array_add(items, part->item);
    json_auto_t *names = kernel_names(items);
    if (json_object_size(names) == 0)
        return;
    json_auto_t *whole = recipe_for_compilation(compilation);
    json_auto_t *compiled = group_by_name(compilation->module);
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        const char *name = json_object_iter_key(at);
        note_kernel(member(member(notebook->kernels, "notebook"), name), reach, name,
                    json_object_get(compiled, name), whole);
    }
}

static bool has_symbol(const json_t *rows, const char *symbol) {
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        if (g_str_equal(json_get_string(row, "symbol"), symbol))
            return true;
    return false;
}

// `source` is the record of `kernel`, or NULL.
static void family_add_row(const Family *family, const json_t *source, json_t *module,
                           json_t *kernel) {
    const char *symbol = json_get_string(kernel, "symbol");
    if (has_symbol(family->rows, symbol))
        return;
    g_autofree char *spelling = text_kernel_spelling(symbol), *whole = text_demangle(symbol);
    g_autofree char *shown = text_kernel_name(symbol);
    g_autofree char *name = g_strconcat(family->name, strchr(shown, '<'), NULL);
    const char *found = strstr(whole, spelling);
    g_autofree char *signature = g_strconcat(name, found ? found + strlen(spelling) : "", NULL);
    json_t *row = json_pack(
        "{s:o, s:o, s:O*, s:b, s:O, s:O*}", "name", json_text(name), "signature",
        json_text(signature), "place", json_object_get(family->record, "place"), "in_program",
        family->in_program, "module", module, "previous", json_object_get(source, "previous"));
    json_object_update(row, kernel);
    json_array_append_new(family->rows, row);
}

// {"module": the compiler's result, "groups": its kernels by name}
static json_t *build(const Family *family, const json_t *recipe, Error *err) {
    json_t *module = recipe_build(family->request, recipe, err);
    return module ? json_pack("{s:o, s:o}", "groups", group_by_name(module), "module", module)
                  : NULL;
}

// The same of a cell's recipe, once for all its kernels, and borrowed. NULL with no error if it
// does not compile now, for which another of them may be to blame.
static const json_t *build_once(const Family *family, const json_t *recipe, Error *err) {
    json_t *unit = json_object_get(recipe, json_object_get(recipe, "nvrtc") ? "nvrtc" : "nvcc");
    if (!g_hash_table_contains(family->built, unit))
        g_hash_table_insert(family->built, json_incref(unit), build(family, recipe, err));
    if (err->kind == ERROR_COMPILE)
        error_clear(err);
    return g_hash_table_lookup(family->built, unit);
}

static json_t *kernels_of(const Family *family, const json_t *built) {
    return json_object_get(json_object_get(built, "groups"), family->name);
}

// As add_rows, from the last cell's module. False if that will not do.
static bool add_last_rows(const Family *family, const json_t *source, Error *err) {
    const json_t *last = json_object_get(source, "last");
    if (!family->built || !have_one_digest(last, json_object_get(source, "current")))
        return false;
    const json_t *built = build_once(family, last, err);
    const char *instance = json_get_string(source, "symbol");
    size_t i;
    json_t *kernel;
    json_array_foreach (kernels_of(family, built), i, kernel) {
        const char *symbol = json_get_string(kernel, "symbol");
        // Each instance of the notebook's has a record of its own.
        if (*instance ? g_str_equal(symbol, instance) : family->in_program || !is_instance(symbol))
            family_add_row(family, source, json_object_get(built, "module"), kernel);
    }
    return built && (!*instance || has_symbol(family->rows, instance));
}

// `source` is the family's record, or that of an instance.
static bool add_rows(const Family *family, const json_t *source, Error *err) {
    if (add_last_rows(family, source, err))
        return true;
    json_auto_t *built = err->kind ? NULL : build(family, json_object_get(source, "current"), err);
    size_t i;
    json_t *kernel;
    json_array_foreach (kernels_of(family, built), i, kernel)
        family_add_row(family, source, json_object_get(built, "module"), kernel);
    return built != NULL;
}

// An instance that an edit has made impossible is no longer in use.
static bool add_instances(const Family *family, Error *err) {
    const char *spelling;
    const json_t *current = json_object_get(family->record, "current");
    json_t *instance;
    json_object_foreach (json_object_get(family->record, "instances"), spelling, instance) {
        bool is_current = can_be_named(json_get_string(instance, "symbol")) ||
                          have_one_digest(json_object_get(instance, "current"), current);
        if (is_current && !add_rows(family, instance, err) && err->kind != ERROR_COMPILE)
            return false;
        error_clear(err);
    }
    return true;
}

// Compiles a family's kernels as they are now, and adds a row for each.
static bool family_compile(const Family *family, Error *err) {
    const Scope *scope = family->request->notebook->scope;
    if (!family->in_program) {
        advance(family->record, make_recipe(scope, family->name, family->record, NULL));
        refresh_instances(scope, family->name, family->record);
        set_place(family->record, scope, family->name);
    }
    return add_rows(family, family->record, err) && add_instances(family, err);
}

// Builds one instance, such as "fill<int, 3>", which need not be in use.
static json_t *family_compile_instance(const Family *family, const char *spelling, Error *err) {
    json_auto_t *recipe =
        make_recipe(family->request->notebook->scope, family->name, family->record, spelling);
    return build(family, recipe, err);
}

// A Family for each name, the notebook's first. They borrow from the kernels, and share the rest.
static GArray *family_list(const Request *request, json_t *rows, GHashTable *built) {
    Notebook *notebook = request->notebook;
    GArray *families = g_array_new(false, false, sizeof(Family));
    g_autoptr(GPtrArray) items = scope_items(notebook->scope);
    json_auto_t *names = kernel_names(items);
    json_t *own = member(notebook->kernels, "notebook"), *record;
    const char *name;
    json_object_foreach (names, name, record) {
        record = member(own, name);
        set_place(record, notebook->scope, name);
        Family family = {request, json_object_iter_key(json_object_iter_at(own, name)),
                         record,  false,
                         rows,    built};
        g_array_append_val(families, family);
    }
    json_object_foreach (member(notebook->kernels, "program"), name, record) {
        Family family = {request, name, record, true, rows, built};
        g_array_append_val(families, family);
    }
    return families;
}

static void release(void *json) {
    json_decref(json);
}

json_t *kernels_list(const Request *request, Error *err) {
    json_auto_t *all = json_array(), *rows = json_array();
    g_autoptr(GHashTable) built = g_hash_table_new_full(NULL, NULL, release, release);
    g_autoptr(GArray) families = family_list(request, rows, built);
    for (guint i = 0; i < families->len; i++) {
        const Family *family = &g_array_index(families, Family, i);
        bool ok = family_compile(family, err);
        if (!ok && err->kind != ERROR_COMPILE)
            return NULL;
        g_autofree char *problem =
            ok ? g_strdup("a template with no instance in use")
               : g_strdup_printf("does not compile: %.*s", (int)strcspn(err->message, "\n"),
                                 err->message);
        error_clear(err);
        if (json_array_size(rows) == 0)
            json_array_append_new(rows, json_pack("{s:o, s:o}", "name", json_text(family->name),
                                                  "problem", json_text(problem)));
        json_array_extend(all, rows);
        json_array_clear(rows);
    }
    return json_incref(all);
}

// Searching. From the name that a user writes to one of the notebook's kernels.

enum { NAMED_CANDIDATES = 20 };

static bool is_called(const char *name, const char *wanted) {
    g_autofree char *tail = g_strconcat("::", wanted, NULL);
    return g_str_equal(name, wanted) || g_str_has_suffix(name, tail);
}

static void name_candidates(const GPtrArray *names, Error *err) {
    for (guint i = 0; i < MIN(names->len, NAMED_CANDIDATES); i++)
        error_add_line(err, "  %s", (const char *)names->pdata[i]);
    if (names->len > NAMED_CANDIDATES)
        error_add_line(err, "  and %u more", names->len - NAMED_CANDIDATES);
}

// A name in full beats one that leaves namespaces out. Where the notebook and the last program both
// have it, the newer is meant.
static const Family *find_family(const GArray *families, const char *wanted, Error *err) {
    g_autoptr(GPtrArray) all = g_ptr_array_new(), close = g_ptr_array_new();
    const Family *exact = NULL, *near = NULL;
    for (guint i = 0; i < families->len; i++) {
        const Family *family = &g_array_index(families, Family, i);
        g_ptr_array_add(all, (char *)family->name);
        if (!is_called(family->name, wanted))
            continue;
        near = family;
        g_ptr_array_add(close, (char *)family->name);
        if (g_str_equal(family->name, wanted) &&
            (!exact ||
             json_get_int(family->record, "serial") > json_get_int(exact->record, "serial")))
            exact = family;
    }
    if (exact || close->len == 1)
        return exact ? exact : near;
    if (near)
        error_set(err, ERROR_USAGE, "%s could mean any of these:", wanted);
    else
        error_set(err, ERROR_USAGE, "there is no kernel %s; %s", wanted,
                  all->len ? "there are these:" : "none is defined yet");
    name_candidates(near ? close : all, err);
    return NULL;
}

// What follows the name, in a form that does not depend on spaces or on where `const` stands.
static char *arguments_of(const char *name) {
    g_autoptr(GString) text = g_string_new(name + strcspn(name, "<("));
    g_string_replace(text, "const", "", 0);
    g_string_replace(text, " ", "", 0);
    return g_strdup(text->str);
}

static bool fits(const json_t *row, const char *wanted) {
    g_autofree char *given = arguments_of(wanted);
    g_autofree char *own = arguments_of(json_get_string(row, "signature"));
    return g_str_has_prefix(own, given);
}

static json_t *choose(const json_t *rows, const char *wanted, Error *err) {
    g_autoptr(GPtrArray) all = g_ptr_array_new(), fitting = g_ptr_array_new();
    json_t *row, *chosen = NULL;
    size_t i;
    json_array_foreach (rows, i, row) {
        g_ptr_array_add(all, (char *)json_get_string(row, "signature"));
        if (fits(row, wanted)) {
            chosen = row;
            g_ptr_array_add(fitting, all->pdata[i]);
        }
    }
    if (fitting->len == 1)
        return json_incref(chosen);
    if (all->len == 0)
        error_set(err, ERROR_USAGE,
                  "%s is a template with no instance in use: give its arguments, as in %s<...>",
                  wanted, wanted);
    else
        error_set(err, ERROR_USAGE, "%s %s of these:", wanted,
                  chosen ? "could mean any" : "is none");
    name_candidates(chosen ? fitting : all, err);
    return NULL;
}

// The compiler reads the arguments, so they may be spelled in any way, and need not be in use.
static json_t *find_instance(const Family *family, const char *arguments, Error *err) {
    g_autofree char *spelling = g_strconcat(family->name, arguments, NULL);
    json_auto_t *built = family_compile_instance(family, spelling, err);
    if (!built)
        return NULL;
    json_t *module = json_object_get(built, "module");
    const char *symbol = json_get_string(json_object_get(module, "lowered"), spelling);
    size_t i;
    json_t *kernel;
    json_array_foreach (kernels_of(family, built), i, kernel) {
        if (*symbol && !g_str_equal(symbol, json_get_string(kernel, "symbol")))
            continue;
        g_autofree char *own = text_kernel_spelling(json_get_string(kernel, "symbol"));
        family_add_row(family, json_object_get(json_object_get(family->record, "instances"), own),
                       module, kernel);
    }
    return choose(family->rows, json_array_size(family->rows) == 1 ? family->name : spelling, err);
}

json_t *kernels_find(const Request *request, const char *wanted, Error *err) {
    json_auto_t *rows = json_array();
    g_autoptr(GArray) families = family_list(request, rows, NULL);
    g_autofree char *name = family_name_of(wanted);
    const Family *family = find_family(families, name, err);
    if (!family || !family_compile(family, err))
        return NULL;
    json_t *row = choose(rows, wanted, err);
    if (row || family->in_program || !strchr(wanted, '<') || !g_str_has_suffix(wanted, ">"))
        return row;
    error_clear(err);
    json_array_clear(rows);
    return find_instance(family, strchr(wanted, '<'), err);
}

char *kernels_find_name(const Request *request, const char *wanted, Error *err) {
    json_auto_t *rows = json_array();
    g_autoptr(GArray) families = family_list(request, rows, NULL);
    g_autofree char *name = family_name_of(wanted);
    const Family *family = find_family(families, name, err);
    if (family && family->in_program) {
        error_set(err, ERROR_USAGE,
                  "%s is private to a program: run its definition in a cell that has no main",
                  family->name);
        return NULL;
    }
    return family && family_compile(family, err) ? g_strdup(family->name) : NULL;
}

GPtrArray *kernels_own_names(const Notebook *notebook) {
    g_autoptr(GPtrArray) items = scope_items(notebook->scope);
    json_auto_t *names = kernel_names(items);
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        g_ptr_array_add(list, g_strdup(json_object_iter_key(at)));
    return list;
}

// The edit may have changed the parameters, and with them the symbol.
json_t *kernels_previous(const Request *request, const json_t *kernel, Error *err) {
    const json_t *recipe = json_object_get(kernel, "previous"), *other;
    json_auto_t *module = recipe ? recipe_build(request, recipe, err) : NULL;
    if (recipe && !module)
        return NULL;
    const char *symbol = json_get_string(kernel, "symbol"), *found = NULL;
    g_autofree char *name = text_kernel_spelling(symbol);
    size_t i;
    json_array_foreach (json_object_get(module, "kernels"), i, other) {
        const char *candidate = json_get_string(other, "symbol");
        g_autofree char *other_name = text_kernel_spelling(candidate);
        if (g_str_equal(candidate, symbol) || (!found && g_str_equal(other_name, name)))
            found = candidate;
    }
    if (found)
        return json_pack("{s:s, s:O}", "symbol", found, "module", module);
    error_set(err, ERROR_USAGE, "%s has no previous edit to compare with",
              json_get_string(kernel, "name"));
    return NULL;
}
