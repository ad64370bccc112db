namespace notebook {
// Only the notebook has somewhere to draw.
template <class T> void show(const T &, const char * = "") {}
} // namespace notebook
