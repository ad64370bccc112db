#include <new>

namespace notebook {
// Room for a variable that functions use, and that main initialises when its turn comes.
template <class T> union Later {
    char unset;
    T value;
    Later() : unset() {}
    ~Later() {}
};
} // namespace notebook
