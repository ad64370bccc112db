// spelled_type.h: what the words of a type tell before any compiler has read them. The notebook's
// aliases and macros are seen through.
#pragma once
#include "kernel/source/cell/mentions.h"
#include "kernel/source/cell/scope.h"

// What a macro or a simple alias stands for; empty if `name` is neither.
Span spelled_type_alias_target(const Scope *scope, const char *name);
// The names in `type`, and in all that they stand for.
Mentions *spelled_type_names(const Scope *scope, Span type);
// To a compiler cuComplex is float2, so only the name says that the lanes are a complex number's.
bool spelled_type_is_complex(const Scope *scope, Span type);
// The same for the type that a host variable was declared with.
bool spelled_type_declares_complex(const Scope *scope, const char *name);
// Whether a value of it is written in braces, as a struct's or a vector's is.
bool spelled_type_has_members(const Scope *scope, Span type);
// The size of a number or a vector of them, as in "unsigned char" or "float4"; else 0.
uint64_t spelled_type_bytes(const char *type);
// Whether it is a class that has, inherits or holds a virtual function for the device.
bool spelled_type_has_device_virtuals(const Scope *scope, Span type);
