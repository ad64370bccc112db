// version.h: the release that this tree builds.
#pragma once

#define ICUDA_VERSION "0.1.0"
