// doctor.h: what this machine has of the things that cells need, and how to get the rest.
#pragma once
#include <stdbool.h>

// Prints the report. False only if cells could not run. Opens the device in this process.
bool doctor_examine(void);
