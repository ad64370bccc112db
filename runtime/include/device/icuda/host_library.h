// host_library.h: the sizes of libstdc++'s containers, and nothing else of them. Device code cannot
// use one, but it can use a class that has one as a member, whose layout must be the host's.
#pragma once

namespace icuda {
template <int Words> class HostOnly { void *words[Words]; };
} // namespace icuda

namespace std {
template <class> class vector : icuda::HostOnly<3> {};
template <> class vector<bool> : icuda::HostOnly<5> {};
template <class> class list : icuda::HostOnly<3> {};
template <class> class deque : icuda::HostOnly<10> {};
template <class, class> class map : icuda::HostOnly<6> {};
template <class, class> class multimap : icuda::HostOnly<6> {};
template <class> class set : icuda::HostOnly<6> {};
template <class> class multiset : icuda::HostOnly<6> {};
template <class, class> class unordered_map : icuda::HostOnly<7> {};
template <class> class unordered_set : icuda::HostOnly<7> {};
template <class> class function : icuda::HostOnly<4> {};
template <class> class shared_ptr : icuda::HostOnly<2> {};
template <class> class weak_ptr : icuda::HostOnly<2> {};
template <class> class unique_ptr : icuda::HostOnly<1> {};
class string : icuda::HostOnly<4> {};
} // namespace std
