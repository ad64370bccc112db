#include "runtime/arrays/type_entry.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/uplink.h"
#include "runtime/base/variables.h"

#define TYPE_NAME_PREFIX "_ZN5icuda9type_nameI"

typedef bool Finder(Dwarf *dwarf, const Element *element, Dwarf_Die *user);

// In a unit that holds only the type

// It has a struct `icuda_described`, whose one member is of the type.
static bool find_described(Dwarf *dwarf, const Element *element, Dwarf_Die *user) {
    Dwarf_CU *unit = NULL;
    Dwarf_Die root, die;
    while (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
        for (int end = dwarf_child(&root, &die); !end; end = dwarf_siblingof(&die, &die))
            if (g_strcmp0(dwarf_diename(&die), "icuda_described") == 0 &&
                (uint64_t)dwarf_bytesize(&die) == element->size && dwarf_child(&die, user) == 0)
                return true;
    return false;
}

// In the cell's own unit, as the argument of icuda::type_name

// A mangled name numbers its references to its earlier parts, so they depend on what comes first.
static char *without_references(const char *mangled) {
    g_auto(GStrv) parts = g_regex_split_simple("S[0-9A-Z]*_", mangled, G_REGEX_RAW, 0);
    return g_strjoinv("", parts);
}

// Two blocks' types may be spelled alike, and only their mangled names tell them apart.
static bool is_instance_for(const char *symbol, const Element *element) {
    if (!symbol || !g_str_has_prefix(symbol, TYPE_NAME_PREFIX))
        return false;
    g_autofree char *wanted =
        g_strconcat(TYPE_NAME_PREFIX, element->type_name() + 1, "EEPKcv", NULL);
    g_autofree char *left = without_references(symbol), *right = without_references(wanted);
    return g_str_equal(left, right);
}

static Dwarf_Addr find_instance(Elf *elf, const Element *element) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
            if (is_instance_for(elf_strptr(elf, header.sh_link, symbol.st_name), element))
                return symbol.st_value;
    }
    return 0;
}

static bool find_template_argument(Dwarf_Die function, Dwarf_Die *argument) {
    Dwarf_Attribute origin;
    do {
        for (int end = dwarf_child(&function, argument); !end;
             end = dwarf_siblingof(argument, argument))
            if (dwarf_tag(argument) == DW_TAG_template_type_parameter)
                return true;
    } while ((dwarf_attr(&function, DW_AT_abstract_origin, &origin) ||
              dwarf_attr(&function, DW_AT_specification, &origin)) &&
             dwarf_formref_die(&origin, &function));
    return false;
}

typedef struct {
    Dwarf_Addr address;
    Dwarf_Die *argument;
} Search;

static int visit_function(Dwarf_Die *function, void *context) {
    const Search *search = context;
    bool is_found = dwarf_haspc(function, search->address) == 1 &&
                    find_template_argument(*function, search->argument);
    return is_found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool find_in_cell(Dwarf *dwarf, const Element *element, Dwarf_Die *user) {
    Search search = {find_instance(dwarf_getelf(dwarf), element), user};
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    while (search.address && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
        if (dwarf_getfuncs(&root, visit_function, &search, 0) > 0)
            return true;
    return false;
}

// `spelling` is as ASK_DESCRIBE takes it.
static bool look_in(const char *spelling, Finder *find, const Element *element, TypeEntry *entry,
                    Error *err) {
    g_auto(Answer) answer = {0};
    bool built = uplink_ask(&(Ask){ASK_DESCRIBE, .describe = spelling}, &answer, err);
    if (!built && err->kind == ERROR_INTERRUPT)
        return false;
    error_clear(err);
    entry->fd = built ? open(answer.built.library, O_RDONLY | O_CLOEXEC) : -1;
    if (entry->fd < 0)
        return true;
    if (!(entry->dwarf = dwarf_begin(entry->fd, DWARF_C_READ)))
        close(entry->fd);
    else if (!find(entry->dwarf, element, &entry->user))
        type_entry_clear(entry);
    return true;
}

// A unit for the type alone is small, and serves every cell. But it needs a name for the type,
// which one that is local, unnamed or private does not have.
bool type_entry_find(const Element *element, TypeEntry *entry, Error *err) {
    g_autofree char *spelling = element->type_name ? variables_spell_type(element->type_name, false)
                                                   : g_strdup(element->type);
    if (!strstr(spelling, ")::") && !look_in(spelling, find_described, element, entry, err))
        return false;
    return entry->dwarf || !element->type_name || look_in(NULL, find_in_cell, element, entry, err);
}

void type_entry_clear(TypeEntry *entry) {
    if (!entry->dwarf)
        return;
    dwarf_end(g_steal_pointer(&entry->dwarf));
    close(entry->fd);
}
