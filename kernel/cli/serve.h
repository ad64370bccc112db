// serve.h: `icuda serve`, the engine behind the Python package.
//
// A request is {"ask": NAME, ...}, where NAME is "cell" or one of Python's Asks, whose members it
// has. Any number of {"stream"}, {"show"} and {"input"} go back, and then an {"answer"} or an
// {"error"}. An {"input"} gets a {"line"}. An answer that lends an array has its block's
// descriptor. The ask "stand_ins" gets session_stand_ins.
//
// The ask "draft" has the members of "cell", and is answered at once. If it has a "version" too,
// {"errors", "version"} follows on SERVE_DRAFTS, unless the draft is replaced or a cell runs first.
#pragma once

enum {
    SERVE_CHANNEL,   // As in runtime/shared/channel.h.
    SERVE_INTERRUPT, // Python keeps it readable from an interrupt until the request has ended.
    SERVE_RETURNS,   // A pipe with the LoanKey of each loan that has ended.
    SERVE_DRAFTS,    // A second channel, which Python only reads.
    SERVE_DESCRIPTORS,
};

// Serves until Python has gone.
void serve_python(const int descriptors[SERVE_DESCRIPTORS]);
