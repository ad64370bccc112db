// install.h: registers the running binary with Jupyter. All results are the caller's to free.
#pragma once
#include "runtime/shared/error.h"

// Jupyter's data folder for this user, for the active Python environment, and under a prefix.
char *install_user_folder(void);
char *install_environment_folder(Error *err);
char *install_prefix_folder(const char *prefix, Error *err);

// Writes the kernelspec under a data folder, over any earlier one, and returns where it is.
char *install_kernelspec(const char *data_folder, Error *err);
// Likewise the extension for JupyterLab and Notebook.
char *install_extension(const char *data_folder, Error *err);
// Whether Jupyter would start this binary for the `command` of the kernelspec in `spec_folder`.
bool install_starts_this_program(const char *command, const char *spec_folder);
