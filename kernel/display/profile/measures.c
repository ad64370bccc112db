#include "kernel/display/profile/measures.h"

enum { GLOBAL_COLLISION_COST = 2 };

double measures_access_cost(const ProfileAccess *access) {
    if (access->space == MEMORY_LOCAL)
        return access->bytes / SECTOR_BYTES;
    return access->cost +
           (access->space == MEMORY_GLOBAL ? access->collisions * GLOBAL_COLLISION_COST : 0);
}

static double instruction_cost(const ProfileLine *line) {
    return line->instructions * MEASURES_INSTRUCTION_COST + line->doubles * MEASURES_DOUBLE_COST;
}

double measures_line_cost(const KernelProfile *kernel, const ProfileLine *line) {
    double cost = instruction_cost(line);
    LIST_EACH (ProfileAccess, access, kernel->accesses)
        cost += g_strcmp0(access->place, line->place) == 0 ? measures_access_cost(access) : 0;
    return cost;
}

KernelTotals measures_totals(const KernelProfile *kernel) {
    KernelTotals totals = {.block_threads =
                               (double)(kernel->block[0] * kernel->block[1] * kernel->block[2])};
    LIST_EACH (ProfileLine, line, kernel->lines) {
        totals.instructions += line->instructions;
        totals.cost += instruction_cost(line);
    }
    LIST_EACH (ProfileAccess, access, kernel->accesses) {
        totals.cost += measures_access_cost(access);
        if (access->space == MEMORY_GLOBAL)
            *(access->deed == DEED_READS ? &totals.read_bytes : &totals.written_bytes) +=
                access->bytes;
    }
    return totals;
}

WarpRequest measures_worst(const ProfileAccess *access) {
    Pattern worst = {0};
    if (access->worst.count == sizeof worst)
        memcpy(&worst, access->worst.at, sizeof worst);
    return worst.request;
}

const char *measures_unit(const ProfileAccess *access) {
    return access->space == MEMORY_SHARED ? "wavefront" : "sector";
}

const char *measures_deed(const ProfileAccess *access) {
    return access->deed == DEED_READS ? "read" : access->deed == DEED_WRITES ? "write" : "atomic";
}

const char *measures_array(const ProfileAccess *access) {
    return *access->array.name ? access->array.name : access->array.label;
}

Figure measures_figure(double value) {
    static const char *const prefixes[] = {"", " k", " M", " G", " T", " P", " E"};
    size_t prefix = 0;
    for (; value >= 999.5 && prefix + 1 < G_N_ELEMENTS(prefixes); prefix++)
        value /= 1000;
    Figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%.3g%s", value, prefixes[prefix]);
    return figure;
}
