// A last line that is not a device array: its text, as results.h asks for it piece by piece.
#include <cuda_runtime_api.h>
#include <inttypes.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "runtime/api/library_status.h"
#include "runtime/arrays/access.h"
#include "runtime/arrays/preview/preview.h"
#include "runtime/arrays/preview/show.h"
#include "runtime/arrays/scalars.h"
#include "runtime/base/variables.h"
#include "runtime/include/host/icuda/arrays_abi.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/text.h"

enum {
    STRING_LIMIT_BYTES = 10000,
    RESULT_LIMIT_BYTES = 50000,
    PROBE_BYTES = 4096, // No larger than a page.
};

__extension__ typedef unsigned __int128 Uint128;

typedef union {
    char bytes[SCALAR_MAX_LANES * SCALAR_MAX_BYTES];
    long double long_double;
    Uint128 wide;
    cudaError_t status;
    uintptr_t address;
} Value;

// Kept from one result to the next, as an interrupt can abandon one at any point.
static GString *result;

static void append_escaped(const char *bytes, size_t size, char quote) {
    static const char controls[] = "\n\t\r\\", letters[] = "ntr\\";
    g_string_append_c(result, quote);
    for (const char *at = bytes, *end = bytes + size; at < end;) {
        gunichar character = g_utf8_get_char_validated(at, end - at);
        bool is_plain = g_unichar_validate(character) && !g_unichar_iscntrl(character);
        const char *next = is_plain ? g_utf8_next_char(at) : at + 1;
        const char *control = *at ? strchr(controls, *at) : NULL;
        if (control || *at == quote)
            g_string_append_printf(result, "\\%c", control ? letters[control - controls] : quote);
        else if (is_plain)
            g_string_append_len(result, at, next - at);
        else
            g_string_append_printf(result, "\\x%02x", (unsigned char)*at);
        at = next;
    }
    g_string_append_c(result, quote);
}

static void append_pointer(const IcudaElement *element, const Value *value) {
    g_autofree char *type = variables_spell_type(element->type_name, false);
    if (value->address)
        g_string_append_printf(result, "(%s) 0x%" PRIxPTR, type, value->address);
    else
        g_string_append_printf(result, "(%s) nullptr", type);
}

// Reads through the operating system, because a char pointer need not point at anything.
static bool read_c_string(uintptr_t address, GString *string) {
    while (string->len <= STRING_LIMIT_BYTES) {
        char piece[PROBE_BYTES];
        size_t size = PROBE_BYTES - address % PROBE_BYTES;
        struct iovec local = {piece, size}, remote = {(void *)address, size};
        if (process_vm_readv(getpid(), &local, 1, &remote, 1, 0) != (ssize_t)size)
            return false;
        size_t length = strnlen(piece, size);
        g_string_append_len(string, piece, (gssize)length);
        if (length < size)
            break;
        address += size;
    }
    return true;
}

static void append_c_string(const IcudaElement *element, const Value *value) {
    g_autoptr(GString) string = g_string_new(NULL);
    if (!access_is_on_device(value->address) && read_c_string(value->address, string))
        icuda_result_add_string(string->str, string->len);
    else
        append_pointer(element, value);
}

static void append_type(const IcudaElement *element) {
    g_autofree char *type = variables_spell_type(element->type_name, false);
    g_autofree char *size = text_bytes(element->size);
    if (element->size)
        g_string_append_printf(result, "<%s, %s>", type, size);
    else
        g_string_append_printf(result, "<%s>", type);
}

static void append_numbers(const IcudaElement *element, const Value *value) {
    scalar_append_lanes(result, element->scalar, element->lanes, value->bytes);
}

static void append_char(const IcudaElement *element, const Value *value) {
    append_escaped(value->bytes, 1, '\'');
    g_string_append(result, " (");
    append_numbers(element, value);
    g_string_append(result, ")");
}

static void append_long_double(const IcudaElement *element G_GNUC_UNUSED, const Value *value) {
    scalar_append_long_double(result, value->long_double);
}

static void append_digits(Uint128 number) {
    if (number >= 10)
        append_digits(number / 10);
    g_string_append_c(result, (char)('0' + number % 10));
}

static void append_u128(const IcudaElement *element G_GNUC_UNUSED, const Value *value) {
    append_digits(value->wide);
}

static void append_i128(const IcudaElement *element G_GNUC_UNUSED, const Value *value) {
    bool is_negative = value->wide >> 127;
    g_string_append(result, is_negative ? "-" : "");
    append_digits(is_negative ? -value->wide : value->wide);
}

static void append_enum(const IcudaElement *element, const Value *value) {
    g_autofree char *status = library_status_name(element->type_name, (int)value->status);
    if (status) {
        g_string_append_printf(result, "%s (%d)", status, (int)value->status);
        return;
    }
    g_autofree char *type = variables_spell_type(element->type_name, false);
    g_string_append_printf(result, "(%s) ", type);
    append_numbers(element, value);
}

static void append_cuda_error(const IcudaElement *element G_GNUC_UNUSED, const Value *value) {
    g_string_append_printf(result, "%s (%d): %s", cudaGetErrorName(value->status), value->status,
                           cudaGetErrorString(value->status));
}

static const struct {
    void (*append)(const IcudaElement *element, const Value *value);
    bool needs_scalar;
} forms[] = {
    [ICUDA_FORM_PLAIN] = {append_numbers, true},
    [ICUDA_FORM_CHAR] = {append_char, true},
    [ICUDA_FORM_LONG_DOUBLE] = {append_long_double, false},
    [ICUDA_FORM_I128] = {append_i128, false},
    [ICUDA_FORM_U128] = {append_u128, false},
    [ICUDA_FORM_ENUM] = {append_enum, true},
    [ICUDA_FORM_CUDA_ERROR] = {append_cuda_error, false},
    [ICUDA_FORM_POINTER] = {append_pointer, false},
    [ICUDA_FORM_C_STRING] = {append_c_string, false},
};

int icuda_is_on_device(const volatile void *address) {
    return access_is_on_device((uintptr_t)address);
}

void icuda_fetch(void *to, const volatile void *from, size_t size) {
    Error err = {0};
    if (!access_fetch(to, (uintptr_t)from, size, &err))
        running_fail(&err);
}

size_t icuda_variable_size(const volatile void *address) {
    Variable variable = variables_holding((uintptr_t)address);
    return variable.address == (uintptr_t)address ? variable.size : 0;
}

void icuda_result_begin(void) {
    result = result ? g_string_truncate(result, 0) : g_string_new(NULL);
}

void icuda_result_add(const char *text) {
    g_string_append(result, text);
}

void icuda_result_add_count(size_t count) {
    g_string_append_printf(result, " (%zu elements)", count);
}

void icuda_result_add_string(const char *bytes, size_t size) {
    if (result->len > RESULT_LIMIT_BYTES)
        return;
    append_escaped(bytes, MIN(size, STRING_LIMIT_BYTES), '"');
    if (size > STRING_LIMIT_BYTES)
        g_string_append_printf(result, "... (the first %d bytes)", STRING_LIMIT_BYTES);
}

static void append_struct(const IcudaElement *element, uint64_t address) {
    Error err = {0};
    const Allocation *allocation = memory_find(address);
    Element whole = element_from_cell(element);
    char *members = NULL;
    if (!allocation || access_wait(allocation->device, &err))
        members = preview_members(&whole, address, &err);
    if (members)
        g_string_append_printf(result, "%s%s", whole.type, members);
    else
        append_type(element);
    g_free(members);
    if (err.kind)
        running_fail(&err);
}

void icuda_result_add_value(IcudaForm form, IcudaElement element, const volatile void *address) {
    if (result->len > RESULT_LIMIT_BYTES)
        return;
    if (form == ICUDA_FORM_STRUCT) {
        append_struct(&element, (uintptr_t)address);
        return;
    }
    if (forms[form].needs_scalar && element.scalar == ICUDA_OPAQUE) {
        append_type(&element);
        return;
    }
    Value value = {0};
    icuda_fetch(&value, address, MIN(element.size, sizeof value));
    forms[form].append(&element, &value);
}

const char *icuda_result_text(void) {
    return result->str;
}

void icuda_result_show(void) {
    if (result->len > RESULT_LIMIT_BYTES)
        g_string_append(g_string_truncate(result, RESULT_LIMIT_BYTES), "... (too long to show)");
    Error err = {0};
    if (!show_figures(&(Ask){ASK_SHOW_TEXT, .show = {true, .text = result->str}}, &err))
        running_fail(&err);
}
