// mentions.h: the names in a run of tokens, and how each is used. It errs towards "free": a local
// that it fails to see only brings along a definition that was not needed.
#pragma once
#include "kernel/source/cell/token.h"

typedef enum {
    MENTION_FREE = 1 << 0,      // Stands alone, and is not known to be a local.
    MENTION_QUALIFIED = 1 << 1, // After `::`.
    MENTION_MEMBER = 1 << 2,    // After `.`, `->` or `std::`.
    MENTION_BOUND = 1 << 3,     // Declared here: a parameter, a local or a member.
    MENTION_TESTED = 1 << 4,    // In the condition of an #if.
} MentionFlags;

typedef struct {
    GPtrArray *names; // Each once, in order of appearance.
    GHashTable *flags;
    Strings *strings;
} Mentions;

Mentions *mentions_new(void);
void mentions_free(Mentions *mentions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mentions, mentions_free)

void mentions_scan(Mentions *mentions, Span span);
void mentions_add(Mentions *mentions, const char *name, MentionFlags flags);
MentionFlags mentions_of(const Mentions *mentions, const char *name);
