// folder_alias.h: a folder's name for the device compilers. They write a header's path into the
// PTX, where ptxas cannot read one that holds a double quote.
#pragma once

// `folder` itself, or if it holds a quote, another path to it that lasts as long as this process.
// Borrowed. Call from the main thread only.
const char *folder_alias(const char *folder);
