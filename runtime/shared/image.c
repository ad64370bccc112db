#include "runtime/shared/image.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/shared/numbers.h"

#define MARKER_PREFIX "_ZZ"
#define MARKER_SUFFIX "E10icuda_stub"

enum { THREAD_LOCAL_BYTES = 2 * sizeof(uintptr_t) };

typedef struct {
    Elf *elf;
    Image *image;
} Reader;

typedef struct {
    Elf_Data *entries;
    size_t names; // The index of the section that holds them.
} SymbolTable;

// Whether a relocation of this type stores a symbol's address, plus the addend, in a word.
static bool stores_address(uint64_t type) {
#if defined(__x86_64__)
    return type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT;
#elif defined(__aarch64__)
    return type == R_AARCH64_ABS64 || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT;
#else
#error "CUDA runs on x86-64 and AArch64 only"
#endif
}

// Whether it starts the two words by which code finds a thread's own copy of a variable.
static bool finds_thread_local(uint64_t type) {
#if defined(__x86_64__)
    return type == R_X86_64_DTPMOD64 || type == R_X86_64_TLSDESC;
#else
    return type == R_AARCH64_TLS_DTPMOD || type == R_AARCH64_TLSDESC;
#endif
}

static SymbolTable symbol_table(Elf_Scn *section) {
    GElf_Shdr header = {0};
    gelf_getshdr(section, &header);
    return (SymbolTable){elf_getdata(section, NULL), header.sh_link};
}

// Returns the name, or NULL past the end.
static const char *read_symbol(const Reader *reader, SymbolTable table, size_t index,
                               GElf_Sym *symbol) {
    if (!gelf_getsym(table.entries, (int)index, symbol))
        return NULL;
    return elf_strptr(reader->elf, table.names, symbol->st_name);
}

static bool is_changeable_data(const Reader *reader, const GElf_Sym *symbol) {
    GElf_Shdr header;
    size_t names;
    if (GELF_ST_TYPE(symbol->st_info) != STT_OBJECT || symbol->st_shndx == SHN_UNDEF ||
        !gelf_getshdr(elf_getscn(reader->elf, symbol->st_shndx), &header) ||
        elf_getshdrstrndx(reader->elf, &names) != 0)
        return false;
    // Vtables and other constants that hold addresses are writable for the loader's sake alone.
    return header.sh_flags & SHF_WRITE &&
           g_strcmp0(elf_strptr(reader->elf, names, header.sh_name), ".data.rel.ro") != 0;
}

static Import *import_of(const Reader *reader, const char *name, const GElf_Sym *symbol) {
    Import *import = g_hash_table_lookup(reader->image->imports, name);
    if (import)
        return import;
    import = g_new0(Import, 1);
    import->relocations = g_array_new(FALSE, FALSE, sizeof(Relocation));
    if (is_changeable_data(reader, symbol)) {
        import->own_data = (void *)(reader->image->base + symbol->st_value);
        import->own_bytes = symbol->st_size;
    }
    g_hash_table_insert(reader->image->imports, g_strdup(name), import);
    return import;
}

static void read_relocations(const Reader *reader, Elf_Scn *section, const GElf_Shdr *header) {
    SymbolTable table = symbol_table(elf_getscn(reader->elf, header->sh_link));
    Elf_Data *entries = elf_getdata(section, NULL);
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
        GElf_Sym symbol;
        const char *name = read_symbol(reader, table, GELF_R_SYM(entry.r_info), &symbol);
        bool is_thread_local = name && *name && symbol.st_shndx != SHN_UNDEF &&
                               finds_thread_local(GELF_R_TYPE(entry.r_info));
        if (!name || !(is_thread_local || stores_address(GELF_R_TYPE(entry.r_info))))
            continue;
        Relocation relocation = {(uintptr_t *)(reader->image->base + entry.r_offset),
                                 entry.r_addend};
        Import *import = import_of(reader, name, &symbol);
        g_array_append_val(import->relocations, relocation);
        if (is_thread_local && !import->is_thread_local)
            *import =
                (Import){import->relocations, NULL, g_memdup2(relocation.word, THREAD_LOCAL_BYTES),
                         symbol.st_size, true};
    }
}

// The symbol of the function that holds a marker; NULL if `name` is not a marker's.
static char *stub_symbol(const char *name) {
    if (!g_str_has_prefix(name, MARKER_PREFIX) || !g_str_has_suffix(name, MARKER_SUFFIX))
        return NULL;
    g_autofree char *encoding =
        g_strndup(name + strlen(MARKER_PREFIX), strlen(name) - strlen(MARKER_PREFIX MARKER_SUFFIX));
    // An extern "C" function's encoding is a counted name, with no parameters after it.
    char *bare;
    size_t length = strtoul(encoding, &bare, 10);
    return length == strlen(bare) ? g_strdup(bare) : g_strconcat("_Z", encoding, NULL);
}

// Not a step, a compiler's copy or piece of a function, or code of icuda's or the C library's.
static bool may_be_stored(const char *symbol) {
    const char *last = g_strrstr(symbol, "icuda_");
    bool is_step = g_str_has_suffix(symbol, "Pv") && last && !strstr(symbol, "Ul") &&
                   (g_str_has_prefix(last, "icuda_run") || g_str_has_prefix(last, "icuda_step_"));
    bool is_reserved = (symbol[0] == '_' && symbol[1] != 'Z') || last == symbol ||
                       g_str_has_prefix(symbol + strspn(symbol, "_ZNK"), "5icuda");
    return !is_step && !is_reserved && !strchr(symbol, '.');
}

static void read_stubs(const Reader *reader, Elf_Scn *section) {
    SymbolTable table = symbol_table(section);
    GArray *stubs = reader->image->stubs;
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    GElf_Sym symbol;
    const char *name;
    for (size_t i = 0; (name = read_symbol(reader, table, i, &symbol)); i++) {
        void *address = (void *)(reader->image->base + symbol.st_value);
        Stub stub = {stub_symbol(name), address, NULL};
        if (stub.symbol)
            g_array_append_val(stubs, stub);
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        g_hash_table_insert(functions, (char *)name, address);
        if (reader->image->functions && symbol.st_size > 0 && may_be_stored(name))
            g_array_append_vals(reader->image->functions,
                                &(Function){g_intern_string(name), address, symbol.st_size}, 1);
    }
    for (guint i = 0; i < stubs->len; i++) {
        Stub *stub = &g_array_index(stubs, Stub, i);
        stub->function = g_hash_table_lookup(functions, stub->symbol);
    }
    *(void **)&reader->image->main = g_hash_table_lookup(functions, "main");
}

static FunctionList function_list(const Reader *reader, const GElf_Shdr *header) {
    return (FunctionList){(ImageFunction **)(reader->image->base + header->sh_addr),
                          header->sh_size / sizeof(ImageFunction *)};
}

static void read_needs(const Reader *reader, Elf_Scn *section, const GElf_Shdr *header) {
    static const char *const standard[] = {"libc.",      "libm.",   "libstdc++.", "libgcc_s.",
                                           "libgomp.",   "libdl.",  "librt.",     "libpthread.",
                                           "libatomic.", "ld-linux"};
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
        const char *name = entry.d_tag == DT_NEEDED
                               ? elf_strptr(reader->elf, header->sh_link, entry.d_un.d_val)
                               : NULL;
        bool is_other = name;
        for (size_t j = 0; is_other && j < G_N_ELEMENTS(standard); j++)
            is_other = !g_str_has_prefix(name, standard[j]);
        reader->image->needs_other_libraries |= is_other;
    }
}

static void read_sections(const Reader *reader) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(reader->elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC && reader->image->imports)
            read_relocations(reader, section, &header);
        else if (header.sh_type == SHT_SYMTAB)
            read_stubs(reader, section);
        else if (header.sh_type == SHT_DYNAMIC)
            read_needs(reader, section, &header);
        else if (header.sh_type == SHT_INIT_ARRAY)
            reader->image->initialisers = function_list(reader, &header);
        else if (header.sh_type == SHT_FINI_ARRAY)
            reader->image->finalisers = function_list(reader, &header);
    }
}

static bool read_segments(const Reader *reader) {
    Image *image = reader->image;
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(reader->elf, i, &segment); i++) {
        uintptr_t begin = (image->base + segment.p_vaddr) / page * page;
        uintptr_t end = image->base + segment.p_vaddr + segment.p_memsz;
        if (segment.p_type == PT_LOAD) // They are in order.
            image->mapped_bytes = (end - image->base + page - 1) / page * page;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
            image->code_begin = begin;
            image->code_end = end;
        }
        if (segment.p_type == PT_GNU_RELRO &&
            mprotect((void *)begin, end - begin, PROT_READ | PROT_WRITE) != 0)
            return false;
    }
    return image->code_end != 0;
}

static bool read_file(Image *image, const char *path, bool is_loaded) {
    elf_version(EV_CURRENT);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Reader reader = {fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL), image};
    bool ok = reader.elf && (!is_loaded || read_segments(&reader));
    if (ok) {
        image->imports = is_loaded ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;
        image->functions = is_loaded ? g_array_new(FALSE, FALSE, sizeof(Function)) : NULL;
        image->stubs = g_array_new(FALSE, FALSE, sizeof(Stub));
        read_sections(&reader);
    }
    elf_end(reader.elf);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool image_read(Image *image, const char *path, uintptr_t base, Error *err) {
    *image = (Image){.base = base};
    return read_file(image, path, true) ||
           error_set(err, ERROR_USAGE, "cannot read the compiled cell; run it again");
}

GPtrArray *image_list_stubs(const char *path) {
    GPtrArray *symbols = g_ptr_array_new_with_free_func(g_free);
    Image image = {0};
    if (!read_file(&image, path, false))
        return symbols;
    for (guint i = 0; i < image.stubs->len; i++)
        g_ptr_array_add(symbols, g_array_index(image.stubs, Stub, i).symbol);
    g_array_unref(image.stubs);
    g_ptr_array_sort(symbols, compare_strings);
    return symbols;
}

static bool weaken_symbols(const Reader *reader, Elf_Scn *section, Elf64_Sym *in_file,
                           bool (*may_lack)(const char *)) {
    SymbolTable table = symbol_table(section);
    bool any = false;
    GElf_Sym symbol;
    const char *name;
    for (size_t i = 0; (name = read_symbol(reader, table, i, &symbol)); i++) {
        if (symbol.st_shndx == SHN_UNDEF && may_lack(name)) {
            in_file[i].st_info =
                (unsigned char)ELF64_ST_INFO(STB_WEAK, GELF_ST_TYPE(symbol.st_info));
            any = true;
        }
    }
    return any;
}

static bool drop_libraries(const Reader *reader, const GElf_Shdr *header, Elf64_Dyn *in_file,
                           bool (*may_lack)(const char *)) {
    bool any = false;
    for (Elf64_Dyn *entry = in_file; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED &&
            may_lack(elf_strptr(reader->elf, header->sh_link, entry->d_un.d_val))) {
            *entry = (Elf64_Dyn){.d_tag = DT_DEBUG}; // Which means nothing in a library.
            any = true;
        }
    }
    return any;
}

bool image_weaken(char *bytes, size_t size, bool (*may_lack)(const char *)) {
    elf_version(EV_CURRENT);
    Reader reader = {elf_memory(bytes, size), NULL};
    bool any = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(reader.elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_DYNSYM)
            any |= weaken_symbols(&reader, section, (void *)(bytes + header.sh_offset), may_lack);
        else if (header.sh_type == SHT_DYNAMIC)
            any |= drop_libraries(&reader, &header, (void *)(bytes + header.sh_offset), may_lack);
    }
    elf_end(reader.elf);
    return any;
}

void image_withhold_initialisers(char *bytes, size_t size) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(bytes, size);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type != SHT_DYNAMIC)
            continue;
        for (Elf64_Dyn *entry = (void *)(bytes + header.sh_offset); entry->d_tag != DT_NULL;
             entry++)
            if (entry->d_tag == DT_INIT_ARRAYSZ)
                entry->d_un.d_val = 0;
    }
    elf_end(elf);
}

void image_redirect(Import *import, void *target) {
    for (guint i = 0; i < import->relocations->len; i++) {
        Relocation use = g_array_index(import->relocations, Relocation, i);
        if (import->is_thread_local) {
            memcpy(use.word, target, THREAD_LOCAL_BYTES);
            continue;
        }
        uintptr_t held, wanted = (uintptr_t)target + (uintptr_t)use.addend;
        memcpy(&held, use.word, sizeof held); // It may be in a packed struct.
        // The word may be a pointer of the user's, which has been given another value since.
        if (!import->target || held == (uintptr_t)import->target + (uintptr_t)use.addend)
            memcpy(use.word, &wanted, sizeof wanted);
    }
    import->target = target;
}
