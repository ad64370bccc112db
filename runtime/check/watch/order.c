#include "runtime/check/watch/order.h"

// Past these, an access counts as ordered.
enum { MOST_LINKS = 128, MOST_SEARCHED = 512 };

typedef struct Channel Channel;

// The first `count` releases of a channel.
typedef struct {
    Channel *channel;
    uint32_t count;
} Link;

// What a thread has acquired, the latest last. It is reference counted and never changed, and NULL
// is an empty one.
typedef struct {
    unsigned count;
    bool is_everything;
    Link links[];
} Heard;

// What a thread knew at one time.
typedef struct {
    uint32_t own, warp, block;
    Heard *heard;
} Horizon;

struct ThreadOrder {
    Heard *heard;
    // By scope: what its locks bring at the next such fence, and what it knew at the last.
    Heard *locked[SCOPE_DEVICE + 1];
    Horizon fenced[SCOPE_DEVICE + 1];
    Scope fence_to_share; // The widest since it last met others.
    bool is_at_fence;
};

// From its channel's release `index` on, all before `bound` is known.
typedef struct Entry {
    uint64_t key;
    uint32_t index, bound;
    struct Entry *earlier;
} Entry;

struct Channel {
    uint64_t place, block; // The second is WHOLE_DEVICE, or the one block that can hear it.
    uint32_t count, everything_from;
    // The latest Entry for a thread, a warp or a block, whose bounds are times; and for another
    // channel, whose bounds are counts.
    GHashTable *times, *links;
    uint64_t searched_in;
    uint32_t searched_count;
};

struct Channels {
    GHashTable *all;
    uint64_t searches;
};

#define WHOLE_DEVICE UINT64_MAX
enum { WARP_KEYS = 1024, BLOCK_KEY = WARP_KEYS + LANES };

// What has been heard

static Heard *share(Heard *heard) {
    return heard ? g_rc_box_acquire(heard) : NULL;
}

// Takes `heard`.
static void replace(Heard **held, Heard *heard) {
    if (*held)
        g_rc_box_release(*held);
    *held = heard;
}

static bool covers(const Heard *heard, Link link) {
    for (unsigned i = heard ? heard->count : 0; i-- > 0;)
        if (heard->links[i].channel == link.channel)
            return heard->links[i].count >= link.count;
    return heard && heard->is_everything;
}

static void learn(Heard **held, Link link) {
    if (!link.count || covers(*held, link))
        return;
    unsigned count = *held ? (*held)->count : 0;
    Heard *heard = g_rc_box_alloc0(sizeof *heard + (count + 1) * sizeof link);
    heard->is_everything = count == MOST_LINKS;
    for (unsigned i = 0; i < count && !heard->is_everything; i++)
        if ((*held)->links[i].channel != link.channel)
            heard->links[heard->count++] = (*held)->links[i];
    if (!heard->is_everything)
        heard->links[heard->count++] = link;
    replace(held, heard);
}

static void learn_all(Heard **held, Heard *other) {
    if (other && (!*held || other->is_everything))
        replace(held, share(other));
    for (unsigned i = 0; other && other != *held && i < other->count; i++)
        learn(held, other->links[i]);
}

// Channels

static guint hash_channel(const void *data) {
    const Channel *channel = data;
    return (guint)((channel->place + channel->block * 0x10001) * 0x9e3779b97f4a7c15 >> 32);
}

static gboolean channels_equal(const void *left, const void *right) {
    const Channel *a = left, *b = right;
    return a->place == b->place && a->block == b->block;
}

static void free_entries(void *latest) {
    for (Entry *entry = latest, *earlier; entry; entry = earlier) {
        earlier = entry->earlier;
        g_free(entry);
    }
}

static void free_channel(void *data) {
    Channel *channel = data;
    g_hash_table_unref(channel->times);
    g_hash_table_unref(channel->links);
    g_free(channel);
}

Channels *channels_new(void) {
    Channels *channels = g_new0(Channels, 1);
    channels->all = g_hash_table_new_full(hash_channel, channels_equal, free_channel, NULL);
    return channels;
}

void channels_free(Channels *channels) {
    g_hash_table_unref(channels->all);
    g_free(channels);
}

static Channel *find_channel(const Order *order, uint64_t place, Scope scope, bool makes) {
    Channel sought = {.place = place, .block = scope == SCOPE_BLOCK ? order->block : WHOLE_DEVICE};
    Channel *channel = g_hash_table_lookup(order->channels->all, &sought);
    if (channel || !makes)
        return channel;
    sought.times = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_entries, NULL);
    sought.links = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_entries, NULL);
    g_hash_table_add(order->channels->all, channel = g_memdup2(&sought, sizeof sought));
    return channel;
}

static uint32_t bound_at(const Entry *latest, uint32_t count) {
    while (latest && latest->index > count)
        latest = latest->earlier;
    return latest ? latest->bound : 0;
}

// False if it is no news.
static bool log_entry(GHashTable *log, Entry entry) {
    Entry *latest = g_hash_table_lookup(log, &entry.key);
    if (entry.bound <= (latest ? latest->bound : 0))
        return false;
    if (latest) {
        entry.earlier = g_memdup2(latest, sizeof entry);
        *latest = entry;
    } else {
        g_hash_table_add(log, g_memdup2(&entry, sizeof entry));
    }
    return true;
}

static uint64_t key_of(uint32_t block, unsigned who) {
    return (uint64_t)block << 11 | who;
}

static void publish(const Order *order, unsigned thread, Horizon horizon, Channel *channel) {
    uint32_t index = channel->count + 1, block = order->block;
    const Entry times[] = {{key_of(block, thread), index, horizon.own, NULL},
                           {key_of(block, WARP_KEYS + thread / LANES), index, horizon.warp, NULL},
                           {key_of(block, BLOCK_KEY), index, horizon.block, NULL}};
    bool is_news = false;
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        is_news |= log_entry(channel->times, times[i]);
    for (unsigned i = 0; horizon.heard && i < horizon.heard->count; i++) {
        Link link = horizon.heard->links[i];
        is_news |=
            link.channel != channel &&
            log_entry(channel->links, (Entry){(uintptr_t)link.channel, index, link.count, NULL});
    }
    if (horizon.heard && horizon.heard->is_everything && !channel->everything_from)
        is_news = (channel->everything_from = index);
    channel->count += is_news;
}

static bool tells_directly(Link link, Moment earlier) {
    const unsigned who[] = {BLOCK_KEY, earlier.thread, WARP_KEYS + earlier.thread / LANES};
    for (size_t i = 0; i < G_N_ELEMENTS(who); i++) {
        uint64_t key = key_of(earlier.block, who[i]);
        if (earlier.time < bound_at(g_hash_table_lookup(link.channel->times, &key), link.count))
            return true;
    }
    return link.channel->everything_from && link.channel->everything_from <= link.count;
}

typedef struct {
    uint64_t number;
    unsigned count;
    Link queue[MOST_SEARCHED];
} Search;

// False if there is no room.
static bool enqueue(Search *search, Link link) {
    Channel *channel = link.channel;
    if (!link.count ||
        (channel->searched_in == search->number && channel->searched_count >= link.count))
        return true;
    if (search->count == MOST_SEARCHED)
        return false;
    channel->searched_in = search->number;
    channel->searched_count = link.count;
    search->queue[search->count++] = link;
    return true;
}

bool order_was_told(const Order *order, unsigned thread, Moment earlier) {
    const Heard *heard = order->threads[thread].heard;
    if (!heard || heard->is_everything)
        return heard;
    Search search; // Its queue is too large to clear.
    search.number = ++order->channels->searches;
    search.count = 0;
    for (unsigned i = heard->count; i-- > 0;) {
        if (tells_directly(heard->links[i], earlier))
            return true;
        enqueue(&search, heard->links[i]);
    }
    for (unsigned next = 0; next < search.count; next++) {
        Link link = search.queue[next];
        if (next >= heard->count && tells_directly(link, earlier))
            return true;
        GHashTableIter others;
        g_hash_table_iter_init(&others, link.channel->links);
        for (void *entry; g_hash_table_iter_next(&others, &entry, NULL);)
            if (!enqueue(&search,
                         (Link){(Channel *)((Entry *)entry)->key, bound_at(entry, link.count)}))
                return true;
    }
    return false;
}

// Blocks

Order order_start(uint32_t block, uint32_t thread_count, Channels *channels) {
    return (Order){block, thread_count, .now = 1, .channels = channels,
                   .threads = channels ? g_new0(ThreadOrder, thread_count) : NULL};
}

void order_clear(Order *order) {
    for (unsigned i = 0; order->threads && i < order->thread_count; i++) {
        ThreadOrder *thread = &order->threads[i];
        replace(&thread->heard, NULL);
        for (Scope scope = SCOPE_BLOCK; scope <= SCOPE_DEVICE; scope++) {
            replace(&thread->locked[scope], NULL);
            replace(&thread->fenced[scope].heard, NULL);
        }
    }
    g_free(order->threads);
    for (unsigned warp = 0; warp * LANES < order->thread_count; warp++)
        g_free(order->lane_bounds[warp]);
}

// What it knows of some lanes of its warp is taken to hold for them all.
static Horizon horizon_of(const Order *order, unsigned thread) {
    uint32_t warp = order->warp_bounds[thread / LANES];
    for (unsigned lane = 0; order->lane_bounds[thread / LANES] && lane < LANES; lane++)
        warp = MAX(warp, order->lane_bounds[thread / LANES][thread % LANES][lane]);
    return (Horizon){order->now, warp, order->bound, order->threads[thread].heard};
}

static void note_fence(Order *order, unsigned thread, Scope widest) {
    Horizon horizon = horizon_of(order, thread);
    for (Scope scope = SCOPE_BLOCK; scope <= widest; scope++) {
        Horizon *fenced = &order->threads[thread].fenced[scope];
        replace(&fenced->heard, share(horizon.heard));
        *fenced = horizon;
    }
}

static void take_locks(ThreadOrder *thread, Scope widest) {
    for (Scope scope = SCOPE_BLOCK; scope <= widest; scope++) {
        learn_all(&thread->heard, thread->locked[scope]);
        replace(&thread->locked[scope], NULL);
    }
}

// Programs count on one thread's flag to pass on what others fenced before they all met.
static void pool_knowledge(Order *order, unsigned first, unsigned end, Mask lanes) {
    Heard *pool = NULL;
    const Heard *last = NULL;
    Scope fence = SCOPE_NONE;
    for (unsigned i = first; i < end; i++) {
        ThreadOrder *thread = &order->threads[i];
        if (!(lanes >> i % LANES & 1))
            continue;
        take_locks(thread, SCOPE_DEVICE);
        if (thread->heard != last)
            learn_all(&pool, thread->heard);
        last = thread->heard;
        fence = MAX(fence, thread->fence_to_share);
    }
    for (unsigned i = first; i < end; i++) {
        if (!(lanes >> i % LANES & 1))
            continue;
        replace(&order->threads[i].heard, share(pool));
        if (fence)
            note_fence(order, i, fence);
        if (end - first == order->thread_count && lanes == ALL_LANES)
            order->threads[i].fence_to_share = SCOPE_NONE;
    }
    replace(&pool, NULL);
}

void order_join_block(Order *order) {
    order->bound = ++order->now;
    if (order->has_news)
        pool_knowledge(order, 0, order->thread_count, ALL_LANES);
    order->has_news = false;
}

static void join_some_lanes(Order *order, unsigned warp, Mask lanes) {
    if (!order->lane_bounds[warp])
        order->lane_bounds[warp] = g_malloc0(sizeof(uint32_t[LANES][LANES]));
    uint32_t(*bounds)[LANES] = order->lane_bounds[warp], joined[LANES] = {0};
    EACH_LANE (member, lanes)
        EVERY_LANE (lane)
            joined[lane] = MAX(joined[lane], bounds[member][lane]);
    EACH_LANE (member, lanes)
        joined[member] = order->now;
    EACH_LANE (member, lanes)
        memcpy(bounds[member], joined, sizeof joined);
}

void order_join_lanes(Order *order, unsigned warp, Mask lanes) {
    order->now++;
    if (lanes == ALL_LANES)
        order->warp_bounds[warp] = order->now;
    else
        join_some_lanes(order, warp, lanes);
    if (order->has_news)
        pool_knowledge(order, warp * LANES, MIN((warp + 1) * LANES, order->thread_count), lanes);
}

// Signals

void order_fence(Order *order, unsigned thread, Scope scope) {
    ThreadOrder *own = &order->threads[thread];
    take_locks(own, scope);
    note_fence(order, thread, scope);
    own->fence_to_share = MAX(own->fence_to_share, scope);
    own->is_at_fence = order->has_news = true;
}

bool order_release(Order *order, unsigned thread, uint64_t place, Scope scope, bool has_own_fence) {
    const Horizon *fenced = order->threads[thread].fenced;
    for (Scope each = SCOPE_BLOCK; each <= scope; each++)
        if (has_own_fence || fenced[each].own)
            publish(order, thread, has_own_fence ? horizon_of(order, thread) : fenced[each],
                    find_channel(order, place, each, true));
    return has_own_fence || fenced[SCOPE_BLOCK].own;
}

void order_acquire(Order *order, unsigned thread, uint64_t place, Scope scope, bool is_lock) {
    ThreadOrder *own = &order->threads[thread];
    for (Scope each = SCOPE_BLOCK; each <= scope; each++) {
        Channel *channel = find_channel(order, place, each, false);
        if (!channel)
            continue;
        learn(is_lock ? &own->locked[each] : &own->heard, (Link){channel, channel->count});
        order->has_news = true;
    }
}

bool order_leave_fence(Order *order, unsigned thread) {
    bool was_at_fence = order->threads[thread].is_at_fence;
    order->threads[thread].is_at_fence = false;
    return was_at_fence;
}
