// As in C, each inclusion follows the current NDEBUG.
#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(...)                                                                                \
    ((__VA_ARGS__) ? (void)0                                                                       \
                   : __assertfail(#__VA_ARGS__, __FILE__, __LINE__, __func__, sizeof(char)))
#endif
