// conversion = "%" flag* (digit* | "*") ("." (digit* | "*"))? length* letter
//
// Each value is aligned to its size: 8 bytes for a long, a double or a pointer, else 4. The C
// library formats one conversion at a time, from a specification that is rebuilt here.
#include "runtime/cpu/interpreter/device_printf.h"

#include <stdio.h>

#include "runtime/cpu/interpreter/access.h"
#include "runtime/cpu/interpreter/block.h"
#include "runtime/shared/numbers.h"

enum { MAX_VALUES = 32, MAX_FIELD = 1 << 20 }; // The first is CUDA's.

typedef struct {
    Warp *warp;
    const Op *op;
    unsigned lane;
    const char *at; // In the format.
    uint64_t values;
    size_t offset;
    int value_count;
    bool has_failed;
    GString *text;
} Printer;

typedef struct {
    char flags[sizeof "-+ #0"];
    bool takes_width, takes_precision;
    int64_t width, precision; // A negative precision is none.
    int shorts;               // How many `h` it has.
    bool is_long;
    char letter;
} Conversion;

char *device_string(Warp *warp, const Op *op, unsigned lane, uint64_t address, size_t limit) {
    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len < limit) {
        size_t room = 0;
        const char *bytes = access_peek(warp, lane, PTX_GENERIC, address + text->len, &room);
        if (!bytes || !room) {
            room = 1;
            bytes = access_resolve(warp, op, lane, (Access){PTX_GENERIC, ACCESS_READ, 1, 1},
                                   address + text->len);
        }
        if (!bytes)
            return NULL;
        size_t length = strnlen(bytes, MIN(room, limit - text->len));
        g_string_append_len(text, bytes, (gssize)length);
        if (length < room)
            break;
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}

static uint64_t take_value(Printer *printer, size_t bytes) {
    size_t offset = round_up(printer->offset, bytes), room = 0;
    const char *packed =
        access_peek(printer->warp, printer->lane, PTX_GENERIC, printer->values + offset, &room);
    uint64_t value = 0;
    if (packed && room >= bytes) {
        memcpy(&value, packed, bytes);
    } else if (!printer->has_failed) {
        warp_fail(printer->warp, printer->op, printer->lane, cudaErrorIllegalAddress,
                  ERROR_INVALID_ACCESS, "calls printf with fewer values than its format asks for");
        printer->has_failed = true;
    }
    printer->offset = offset + bytes;
    printer->value_count++;
    return value;
}

static bool skip(Printer *printer, char expected) {
    bool found = *printer->at == expected;
    printer->at += found;
    return found;
}

static bool is_among(char letter, const char *letters) {
    return letter && strchr(letters, letter);
}

static int64_t read_number(Printer *printer) {
    int64_t number = 0;
    for (; g_ascii_isdigit(*printer->at); printer->at++)
        number = MIN(number * 10 + (*printer->at - '0'), INT32_MAX);
    return number;
}

static Conversion read_conversion(Printer *printer) {
    Conversion conversion = {.precision = -1};
    for (; is_among(*printer->at, "-+ #0"); printer->at++)
        if (!strchr(conversion.flags, *printer->at))
            conversion.flags[strlen(conversion.flags)] = *printer->at;
    conversion.takes_width = skip(printer, '*');
    conversion.width = read_number(printer);
    if (skip(printer, '.')) {
        conversion.takes_precision = skip(printer, '*');
        conversion.precision = read_number(printer);
    }
    for (; is_among(*printer->at, "hlLzjt"); printer->at++) {
        conversion.shorts += *printer->at == 'h';
        conversion.is_long |= *printer->at != 'h';
    }
    conversion.letter = *printer->at;
    printer->at += conversion.letter != '\0';
    return conversion;
}

static bool take_sizes(Printer *printer, Conversion *conversion) {
    if (conversion->takes_width)
        conversion->width = (int32_t)take_value(printer, sizeof(int32_t));
    if (conversion->takes_precision)
        conversion->precision = (int32_t)take_value(printer, sizeof(int32_t));
    int64_t field =
        MAX(ABS(conversion->width), conversion->letter == 's' ? 0 : conversion->precision);
    if (field > MAX_FIELD && !printer->has_failed) {
        warp_fail(printer->warp, printer->op, printer->lane, cudaErrorNotSupported,
                  ERROR_UNSUPPORTED, "asks printf for a field of more than %d characters",
                  MAX_FIELD);
        printer->has_failed = true;
    }
    return !printer->has_failed;
}

static void print_string(Printer *printer, const char *specification, const Conversion *conversion,
                         uint64_t address) {
    size_t limit = conversion->precision < 0 ? SIZE_MAX : (size_t)conversion->precision;
    g_autofree char *string =
        address ? device_string(printer->warp, printer->op, printer->lane, address, limit)
                : g_strdup("(null)");
    if (string)
        g_string_append_printf(printer->text, specification, (int)conversion->width,
                               (int)conversion->precision, string);
    else
        printer->has_failed = true;
}

static void print_value(Printer *printer, const Conversion *conversion) {
    char letter = conversion->letter;
    bool is_integer = is_among(letter, "diouxX");
    bool is_narrow = letter == 'c' || (is_integer && !conversion->is_long);
    uint64_t value = take_value(printer, is_narrow ? sizeof(uint32_t) : sizeof(uint64_t));
    if (printer->has_failed)
        return;
    int shorts = is_integer && is_narrow ? MIN(conversion->shorts, 2) : 0;
    char specification[sizeof conversion->flags + sizeof "%*.*hhd"];
    g_snprintf(specification, sizeof specification, "%%%s*.*%.*s%s%c", conversion->flags, shorts,
               "hh", is_integer && !is_narrow ? "ll" : "", letter);

    GString *text = printer->text;
    int width = (int)conversion->width, precision = (int)conversion->precision;
    double real;
    memcpy(&real, &value, sizeof real);
    if (letter == 's')
        print_string(printer, specification, conversion, value);
    else if (letter == 'p')
        g_string_append_printf(text, specification, width, precision, (void *)value);
    else if (is_narrow)
        g_string_append_printf(text, specification, width, precision, (int)value);
    else if (is_integer)
        g_string_append_printf(text, specification, width, precision, (long long)value);
    else
        g_string_append_printf(text, specification, width, precision, real);
}

// One that is unknown, as `%n` is, or past CUDA's limit, is printed as it stands.
static void print_conversion(Printer *printer) {
    const char *start = printer->at++;
    Conversion conversion = read_conversion(printer);
    if (conversion.letter == '%')
        g_string_append_c(printer->text, '%');
    else if (!is_among(conversion.letter, "diouxXcspfFeEgGaA") ||
             printer->value_count >= MAX_VALUES)
        g_string_append_len(printer->text, start, printer->at - start);
    else if (take_sizes(printer, &conversion))
        print_value(printer, &conversion);
}

int device_printf(Warp *warp, const Op *op, unsigned lane, uint64_t format, uint64_t values) {
    g_autofree char *copy = format ? device_string(warp, op, lane, format, SIZE_MAX) : NULL;
    if (!copy)
        return -1;
    g_autoptr(GString) text = g_string_new(NULL);
    Printer printer = {
        .warp = warp, .op = op, .lane = lane, .at = copy, .values = values, .text = text};
    while (*printer.at && !printer.has_failed) {
        if (*printer.at == '%')
            print_conversion(&printer);
        else
            g_string_append_c(text, *printer.at++);
    }
    if (block_observer(warp->block))
        block_observer(warp->block)->print(warp->block, text->str);
    else if (!printer.has_failed)
        fwrite(text->str, 1, text->len, stdout);
    return printer.value_count;
}
