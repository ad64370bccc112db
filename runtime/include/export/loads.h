#include <string>
#include <vector>

// What load() did. Each array's bytes were exported to a file of their own.
namespace notebook {
struct Load {
    std::string array, source, file;
    std::vector<long> shape;
    bool is_used = false;
};
inline std::vector<Load> loads; // Those of the running cell, in order.

inline std::string file_name(const std::string &path, const std::string &member = "") {
    return member.empty() ? path : path + ":" + member;
}

inline const Load &find_load(const char *array, const std::string &source) {
    Load *found = nullptr;
    for (Load &load : loads)
        if (load.array == array && load.source == source && (!found || found->is_used))
            found = &load;
    if (!found) {
        fprintf(stderr, "the notebook did not load %s from %s\n", array, source.c_str());
        exit(1);
    }
    found->is_used = true;
    return *found;
}

template <class T, bool IsComplex = false>
T *array_loaded(const char *name, char order, Extents, const std::string &source) {
    const Load &load = find_load(name, source);
    long count = 1;
    for (long length : load.shape)
        count *= length;
    std::vector<char> bytes(count * sizeof(T));
    FILE *file = fopen(load.file.c_str(), "rb");
    if (!file || fread(bytes.data(), 1, bytes.size(), file) != bytes.size()) {
        fprintf(stderr, "cannot read %s, which holds %s\n", load.file.c_str(), name);
        exit(1);
    }
    fclose(file);
    Fill<T> fill = allocate<T>(name, order, {count}, 0);
    cudaMemcpy(fill.data, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
    return fill.data;
}
} // namespace notebook
