// json.h: short forms for reading and building jansson values. A missing field reads as empty.
#pragma once
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

// A string value from any bytes: what is not UTF-8 becomes U+FFFD. NULL gives "".
json_t *json_text(const char *text);

const char *json_get_string(const json_t *object, const char *key); // "" if missing.
int64_t json_get_int(const json_t *object, const char *key);
double json_get_number(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);
