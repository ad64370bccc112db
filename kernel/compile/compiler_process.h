// compiler_process.h: `icuda compiler`, the child that keeps NVRTC and nvJitLink warm.
#pragma once

// Answers requests on PROCESS_CHANNEL_FD until the kernel closes it. Returns the exit status.
int compiler_process_main(void);
