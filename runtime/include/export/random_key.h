// The seed, and how many random arrays have been made since it was set.
namespace notebook {
RandomKey random_key;
RandomKey random_key_next() {
    return {random_key.seed, random_key.array++};
}
} // namespace notebook
