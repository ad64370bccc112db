#include "runtime/cpu/interpreter/grid.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "runtime/cpu/interpreter/block.h"
#include "runtime/cpu/interpreter/regions.h"
#include "runtime/shared/numbers.h"

// Our frames are larger than a GPU's, so recursion gets more room than the limit says.
enum { STACK_GENEROSITY = 16 };
enum { LOCAL_ALIGNMENT = 64, CLAIMS_PER_CORE = 16, LARGEST_CLAIM = 64, TURNS_PER_CHARGE = 16 };
enum { FORECAST_US = 10000 };

// Reference counted, since a helper may get to it only after the launch has ended.
typedef struct {
    Launch launch;
    uint64_t cluster_count, claim;
    _Atomic uint64_t next_cluster;
    GMutex lock;
    GCond all_left;
    int helpers; // At work on it.
    bool is_over;
} Job;

// One thread's share of a job.
typedef struct {
    Job *job;
    uint64_t next, end;  // Clusters that it has claimed and not started.
    GPtrArray *clusters; // The first `running` are running.
    guint running;
    unsigned turns;
    uint64_t started; // Clusters.
    int64_t began_us, charged_until_us;
} Runner;

uint64_t grid_block_in(const Grid *grid, uint64_t cluster, unsigned rank) {
    if (grid_cluster_size(grid) == 1)
        return cluster;
    dim3 counts = grid_in_clusters(grid), size = grid->cluster;
    uint64_t x = cluster % counts.x * size.x + rank % size.x;
    uint64_t y = cluster / counts.x % counts.y * size.y + rank / size.x % size.y;
    uint64_t z = cluster / counts.x / counts.y * size.z + rank / size.x / size.y;
    return (z * grid->grid.y + y) * grid->grid.x + x;
}

uint64_t grid_cluster_of(const Grid *grid, uint64_t block) {
    dim3 counts = grid_in_clusters(grid), size = grid->cluster;
    uint64_t row = block / grid->grid.x;
    return (row / grid->grid.y / size.z * counts.y + row % grid->grid.y / size.y) * counts.x +
           block % grid->grid.x / size.x;
}

static bool claim_cluster(Runner *runner, uint64_t *number) {
    Job *job = runner->job;
    if (runner->next == runner->end) {
        if (atomic_load_explicit(&job->next_cluster, memory_order_relaxed) >= job->cluster_count)
            return false;
        uint64_t first = atomic_fetch_add(&job->next_cluster, job->claim);
        runner->next = MIN(first, job->cluster_count);
        runner->end = MIN(runner->next + job->claim, job->cluster_count);
    }
    if (runner->next == runner->end)
        return false;
    *number = runner->next++;
    runner->started++;
    return true;
}

static void fail(Launch *launch, cudaError_t status, ErrorKind kind, const char *message) {
    if (atomic_exchange(&launch->has_failed, true))
        return;
    *launch->fault = (GridFault){.status = status};
    error_set(&launch->fault->error, kind, "%s", message);
}

static void free_cluster(void *data) {
    Cluster *cluster = data;
    for (unsigned rank = 0; rank < cluster->size && cluster->blocks[rank]; rank++)
        block_free(cluster->blocks[rank]);
    g_free(cluster);
}

// NULL if there is not the memory.
static Cluster *new_cluster(Launch *launch) {
    Cluster *cluster = g_new0(Cluster, 1);
    cluster->size = grid_cluster_size(launch->grid);
    for (unsigned rank = 0; rank < cluster->size; rank++) {
        if ((cluster->blocks[rank] = block_new(launch, cluster, rank)))
            continue;
        free_cluster(cluster);
        return NULL;
    }
    return cluster;
}

static void admit_cluster(Runner *runner) {
    Launch *launch = &runner->job->launch;
    const Observer *observer = launch->grid->observer;
    uint64_t position = 0;
    if (!claim_cluster(runner, &position))
        return;
    if (runner->running == runner->clusters->len) {
        Cluster *cluster = new_cluster(launch);
        if (!cluster) {
            fail(launch, cudaErrorMemoryAllocation, ERROR_OUT_OF_MEMORY,
                 "needs more memory for its threads than this machine has");
            return;
        }
        g_ptr_array_add(runner->clusters, cluster);
    }
    const Cluster *cluster = runner->clusters->pdata[runner->running++];
    for (unsigned rank = 0; rank < cluster->size; rank++) {
        Block *block = cluster->blocks[rank];
        block_start(block, observer ? observer->begin_block(block, position * cluster->size + rank)
                                    : grid_block_in(launch->grid, position, rank));
    }
}

static bool must_stop(Launch *launch) {
    if (atomic_load_explicit(launch->grid->stop, memory_order_relaxed))
        fail(launch, cudaErrorLaunchTimeout, ERROR_INTERRUPT, "was interrupted");
    return atomic_load_explicit(&launch->has_failed, memory_order_relaxed);
}

static void end_cluster(const Cluster *cluster) {
    for (unsigned rank = 0; rank < cluster->size; rank++)
        if (block_observer(cluster->blocks[rank]))
            block_observer(cluster->blocks[rank])->end_block(cluster->blocks[rank]);
}

// It is polling if any of its blocks is. One that has failed ends them all.
static BlockState run_cluster(const Cluster *cluster, bool *has_failed) {
    BlockState state = BLOCK_ENDED;
    for (unsigned rank = 0; rank < cluster->size && !*has_failed; rank++) {
        BlockState own = block_run(cluster->blocks[rank]);
        state = MAX(state, own);
        *has_failed = cluster->blocks[rank]->has_failed;
    }
    return *has_failed ? BLOCK_ENDED : state;
}

// True if all that go on are polling, and so may be waiting for a block that has not started.
static bool give_turns(Runner *runner) {
    void **clusters = runner->clusters->pdata;
    bool all_poll = true;
    for (guint i = 0; i < runner->running && !must_stop(&runner->job->launch);) {
        Cluster *cluster = clusters[i];
        bool has_failed = false;
        BlockState state = run_cluster(cluster, &has_failed);
        all_poll &= state != BLOCK_WORKING;
        if (state != BLOCK_ENDED) {
            i++;
            continue;
        }
        clusters[i] = clusters[--runner->running];
        clusters[runner->running] = cluster;
        end_cluster(cluster);
        if (has_failed) // It stopped in the middle, so it cannot be started again.
            g_ptr_array_remove_index_fast(runner->clusters, runner->running);
    }
    return all_poll;
}

// Counts the time since the last charge towards native code. Once it can tell, it does not wait to
// spend what the rest of the launch is sure to take.
static void charge(Runner *runner) {
    Upgrade *upgrade = runner->job->launch.grid->upgrade;
    if (!upgrade || atomic_load_explicit(&upgrade->patience_us, memory_order_relaxed) <= 0)
        return;
    const Job *job = runner->job;
    int64_t now_us = g_get_monotonic_time(), own_us = now_us - runner->began_us;
    double unclaimed = (double)(job->cluster_count - MIN(job->next_cluster, job->cluster_count));
    bool is_long =
        own_us > FORECAST_US &&
        (double)own_us * unclaimed > 2.0 * (double)upgrade->patience_us * (double)runner->started;
    upgrade_charge(upgrade, is_long ? upgrade->patience_us : now_us - runner->charged_until_us);
    runner->charged_until_us = now_us;
}

// One cluster at a time is the quickest, so more are admitted only while those that run are
// waiting.
static void run_blocks(Job *job) {
    g_autoptr(GPtrArray) clusters = g_ptr_array_new_with_free_func(free_cluster);
    Runner runner = {.job = job, .clusters = clusters, .began_us = g_get_monotonic_time()};
    runner.charged_until_us = runner.began_us;
    fenv_t cells_own; // The thread has whatever rounding the cell had set.
    fegetenv(&cells_own);
    fesetenv(FE_DFL_ENV);
    guint most = MAX(job->launch.grid->resident_blocks, 1);
    for (admit_cluster(&runner); runner.running > 0 && !must_stop(&job->launch);) {
        if (++runner.turns % TURNS_PER_CHARGE == 0)
            charge(&runner);
        if (!give_turns(&runner))
            continue;
        guint waiting = runner.running;
        for (guint more = MAX(waiting, 1); more > 0 && runner.running < most; more--)
            admit_cluster(&runner);
        if (waiting > 0 && runner.running == waiting)
            sched_yield();
    }
    while (runner.running > 0)
        end_cluster(clusters->pdata[--runner.running]);
    charge(&runner);
    fesetenv(&cells_own);
}

static void clear_job(void *data) {
    Job *job = data;
    g_mutex_clear(&job->lock);
    g_cond_clear(&job->all_left);
}

static void help(void *data, void *unused) {
    (void)unused;
    Job *job = data;
    g_mutex_lock(&job->lock);
    if (!job->is_over) {
        job->helpers++;
        g_mutex_unlock(&job->lock);
        run_blocks(job);
        g_mutex_lock(&job->lock);
        job->helpers--;
        g_cond_signal(&job->all_left);
    }
    g_mutex_unlock(&job->lock);
    g_atomic_rc_box_release_full(job, clear_job);
}

// Its threads take no signals: those are for the cell's thread.
static void *start_pool(void *unused) {
    (void)unused;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int helpers = (int)g_get_num_processors() - 1;
    GThreadPool *pool = helpers > 0 ? g_thread_pool_new(help, NULL, helpers, TRUE, NULL) : NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool;
}

static void run_job(Job *job) {
    static GOnce once = G_ONCE_INIT;
    const Observer *observer = job->launch.grid->observer;
    bool is_serial = job->cluster_count == 1 || (observer && observer->is_serial);
    GThreadPool *pool = !is_serial ? g_once(&once, start_pool, NULL) : NULL;
    uint64_t cores = pool ? (uint64_t)g_thread_pool_get_max_threads(pool) + 1 : 1;
    // Blocks that wait for each other must start in order, so only a large grid is claimed in runs.
    job->claim = CLAMP(job->cluster_count / cores / CLAIMS_PER_CORE, 1,
                       MIN(LARGEST_CLAIM, MAX(job->launch.grid->resident_blocks, 1)));
    for (uint64_t i = 1;
         i < MIN(cores, job->cluster_count) && g_thread_pool_unprocessed(pool) < cores; i++)
        g_thread_pool_push(pool, g_atomic_rc_box_acquire(job), NULL);
    run_blocks(job);
    g_mutex_lock(&job->lock);
    job->is_over = true;
    while (job->helpers > 0)
        g_cond_wait(&job->all_left, &job->lock);
    g_mutex_unlock(&job->lock);
}

bool grid_run(const Grid *grid, GridFault *fault) {
    const Frames *frames = &grid->program->frames;
    size_t local_bytes =
        frames->local_bytes + (frames->recurses ? STACK_GENEROSITY * grid->stack_bytes : 0);
    uint32_t workspace[WORKSPACE_BYTES / sizeof(uint32_t)] = {0};
    Region region = {(uintptr_t)workspace, (uintptr_t)workspace + sizeof workspace, 0};
    if (grid->cooperative)
        regions_add(region);

    Job *job = g_atomic_rc_box_new0(Job);
    job->launch = (Launch){.grid = grid,
                           .workspace = grid->cooperative ? region.begin : 0,
                           .local_bytes = round_up(local_bytes, LOCAL_ALIGNMENT),
                           .fault = fault};
    job->cluster_count = (grid->observer ? grid->observer->block_count
                                         : (uint64_t)grid->grid.x * grid->grid.y * grid->grid.z) /
                         grid_cluster_size(grid);
    g_mutex_init(&job->lock);
    g_cond_init(&job->all_left);
    run_job(job);
    bool ok = !job->launch.has_failed;
    g_atomic_rc_box_release_full(job, clear_job);
    if (grid->cooperative)
        regions_remove(region.begin, NULL);
    return ok;
}
