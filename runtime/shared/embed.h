// embed.h: makes a file of the source tree part of the binary.
#pragma once

// Declares the file's bytes as `name`, up to `name_end`, with no NUL after them. The compiler does
// not list the file as a dependency, so the Makefile has to.
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n" #name "_end:\n.popsection"); \
    extern const char(name)[], name##_end[]
