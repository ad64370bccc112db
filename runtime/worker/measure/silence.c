#include "runtime/worker/measure/silence.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const int outputs[] = {STDOUT_FILENO, STDERR_FILENO};

static void flush(void) {
    fflush(stdout);
    fflush(stderr);
}

Silence silence_begin(void) {
    Silence silence = {{-1, -1}};
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0)
        return silence;
    flush();
    for (int i = 0; i < 2; i++)
        if ((silence.kept[i] = fcntl(outputs[i], F_DUPFD_CLOEXEC, 0)) >= 0)
            dup2(nowhere, outputs[i]);
    close(nowhere);
    return silence;
}

void silence_end(Silence silence) {
    flush();
    for (int i = 0; i < 2; i++) {
        if (silence.kept[i] < 0)
            continue;
        dup2(silence.kept[i], outputs[i]);
        close(silence.kept[i]);
    }
}
