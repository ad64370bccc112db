// command.h: runs another program for the user, with its output streaming into the cell, and
// a prompt whenever it waits for input.
#pragma once
#include "kernel/notebook/notebook.h"

// Waits for `argv` alone. What it leaves in the background runs on until the kernel ends.
// `*status` is as a shell would give it. Fails if it cannot start, or is interrupted.
bool command_run(const Request *request, const char *const *argv, int *status, Error *err);
// The path of a program on PATH or in the toolkit, or NULL.
char *command_find(const Notebook *notebook, const char *name);
// What stand_ins_entries gives for the notebook's commands; empty with a GPU.
json_t *command_stand_ins(Notebook *notebook);
