// Kernels and device variables as PyTorch's operators.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/stack.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <atomic>
#include <functional>
#include <map>

namespace notebook {
namespace {

using Arguments = c10::ArrayRef<c10::IValue>;

void check_status(cudaError_t status, const std::string &what) {
    if (status != cudaSuccess)
        cudaGetLastError(); // Or PyTorch's next call would be blamed for it too.
    TORCH_CHECK(status == cudaSuccess, what, " failed: ", cudaGetErrorString(status));
}

// Autograd then refuses a backward pass that needs what the tensor held before.
void note_write(const at::Tensor &tensor) {
    if (!tensor.is_inference())
        tensor.unsafeGetTensorImpl()->bump_version();
}

// A __device__ or __constant__ one.
struct Variable {
    std::string name;
    const void *symbol;
    size_t bytes;
    void *(*address_of)(const at::Tensor &tensor, const std::string &name);
    std::atomic<bool> is_set[256] = {}; // On each device.

    [[maybe_unused]] void copy(const at::Tensor &tensor, bool sets, const std::string &op) {
        void *address = address_of(tensor, op + ": the tensor");
        TORCH_CHECK_VALUE(tensor.nbytes() <= bytes, op, ": the tensor has ", tensor.nbytes(),
                          " bytes, and ", name, " only ", bytes);
        c10::cuda::CUDAGuard guard(tensor.device());
        auto copy_kind = cudaMemcpyDeviceToDevice;
        cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
        size_t size = tensor.nbytes();
        check_status(sets ? cudaMemcpyToSymbolAsync(symbol, address, size, 0, copy_kind, stream)
                          : cudaMemcpyFromSymbolAsync(address, symbol, size, 0, copy_kind, stream),
                     op);
        if (sets)
            is_set[tensor.get_device()] = true;
        else
            note_write(tensor);
    }
};

struct Kernel {
    std::string name;
    const void *function;
    bool is_cooperative;
    std::vector<Parameter> parameters;
    std::vector<std::shared_ptr<Variable>> needs; // It may not run until these are set.

    std::string schema_of_parameters() const {
        std::string schema;
        for (const Parameter &each : parameters)
            schema += c10::str(each.type, each.is_written ? "(a_" + each.name + "!)" : "", " ",
                               each.name, ", ");
        return schema;
    }

    // That of all the tensors; nothing if there is none.
    std::optional<at::Device> device_of(Arguments arguments) const {
        std::optional<at::Device> device;
        for (size_t i = 0, first = 0; i < parameters.size(); i++) {
            if (!arguments[i].isTensor())
                continue;
            at::Device own = arguments[i].toTensor().device();
            if (!device)
                first = i, device = own;
            TORCH_CHECK_VALUE(own == *device, name, ": ", parameters[i].name, " is on ", own,
                              ", but ", parameters[first].name, " is on ", *device);
        }
        return device;
    }

    // A kernel must ask for more than 48 KiB.
    void allow_shared(int bytes) const {
        cudaFuncAttributes now;
        check_status(cudaFuncGetAttributes(&now, function), name + ": loading the kernel");
        if (bytes > now.maxDynamicSharedSizeBytes)
            check_status(
                cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
                c10::str(name, ": asking for shared_bytes=", bytes));
    }

    void start(dim3 grid, dim3 block, int shared, void **values) const {
        c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
        for (const auto &variable : needs)
            TORCH_CHECK(variable->is_set[stream.device_index()], name, ": ", variable->name,
                        " has no value on ", stream.device(), "; call set_", variable->name,
                        " first");
        if (shared > 0)
            allow_shared(shared);
        cudaError_t status =
            is_cooperative
                ? cudaLaunchCooperativeKernel(function, grid, block, values, shared, stream)
                : cudaLaunchKernel(function, grid, block, values, shared, stream);
        if (status != cudaSuccess)
            check_status(status, c10::str(name, ": the launch with grid (", grid.x, ", ", grid.y,
                                          ", ", grid.z, ") and block (", block.x, ", ", block.y,
                                          ", ", block.z, ")"));
    }

    // The kernel's own arguments are followed by the grid, the block and the shared bytes.
    void launch(Arguments arguments) const {
        size_t count = parameters.size();
        dim3 grid = extents_of(arguments[count], name + ": grid");
        dim3 block = extents_of(arguments[count + 1], name + ": block");
        int shared = integer_of<int>(arguments[count + 2].toInt(), name + ": shared_bytes");
        TORCH_CHECK_VALUE(shared >= 0, name, ": shared_bytes must not be negative");
        std::vector<uint64_t> bits(count);
        std::vector<void *> values(count);
        for (size_t i = 0; i < count; i++) {
            bits[i] = parameters[i].bits_of(arguments[i], name + ": " + parameters[i].name);
            values[i] = &bits[i];
        }
        c10::cuda::OptionalCUDAGuard guard(device_of(arguments));
        if (grid.x && grid.y && grid.z) // Empty tensors make an empty grid.
            start(grid, block, shared, values.data());
        for (size_t i = 0; i < count; i++)
            if (parameters[i].is_written)
                note_write(arguments[i].toTensor());
    }
};

// What an operator that returns nothing does.
using Action = std::function<void(Arguments)>;

struct BoxedAction : c10::OperatorKernel {
    Action run;

    explicit BoxedAction(Action run) : run(run) {}

    void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet, torch::jit::Stack *stack) {
        size_t count = op.schema().arguments().size();
        run(torch::jit::last(*stack, count));
        torch::jit::drop(*stack, count);
    }
};

enum Launch { PLAIN, COOPERATIVE };

class Operators {
  public:
    Operators(torch::Library &library, const char *space) : library(library), space(space) {}

    // Defines set_NAME and get_NAME.
    template <class T> void add_variable(const std::string &name, T &symbol) {
        std::shared_ptr<Variable> variable(
            new Variable{name, (const void *)&symbol, sizeof(T), address_of<T>});
        variables[name] = variable;
        for (bool sets : {true, false}) {
            std::string op = (sets ? "set_" : "get_") + name;
            define(
                op, sets ? "Tensor values" : "Tensor(a!) out",
                [=](Arguments arguments) { variable->copy(arguments[0].toTensor(), sets, op); },
                // A compiled graph does not know of the variable, and could move or drop the copy.
                [=](Arguments) { TORCH_CHECK_NOT_IMPLEMENTED(false, op, " cannot be traced"); });
        }
    }

    // `names` are those of its parameters, and `needs` those of variables that were added before.
    template <class... T>
    void add_kernel(const std::string &name, void (*function)(T...), Launch launch,
                    std::vector<const char *> names, std::vector<const char *> needs = {}) {
        auto next = names.begin();
        Kernel kernel = {
            name, (const void *)function, launch == COOPERATIVE, {parameter_of<T>(*next++)...}};
        for (const char *variable : needs)
            kernel.needs.push_back(variables.at(variable));
        define_overloads(kernel);
    }

  private:
    torch::Library &library;
    std::string space;
    std::map<std::string, std::shared_ptr<Variable>> variables;

    // No one type of a schema takes both a list and a number that torch.compile keeps symbolic.
    void define_overloads(const Kernel &kernel) {
        static const char *const overloads[][2] = {
            {"", "SymInt grid, SymInt block"},
            {".grid_list", "SymInt[] grid, SymInt block"},
            {".block_list", "SymInt grid, SymInt[] block"},
            {".lists", "SymInt[] grid, SymInt[] block"},
        };
        for (const auto &overload : overloads)
            define(
                kernel.name + overload[0],
                kernel.schema_of_parameters() + overload[1] + ", SymInt shared_bytes=0",
                [kernel](Arguments arguments) { kernel.launch(arguments); },
                [kernel](Arguments arguments) { kernel.device_of(arguments); });
    }

    // `run` hears of tensors on any device, so that it can name the one that is misplaced, and of
    // calls with no tensor. `trace` gets those without data, which torch.compile passes.
    void define(const std::string &name, const std::string &parameters, Action run, Action trace) {
        std::string schema = space + "::" + name + "(" + parameters + ") -> ()";
        c10::FunctionSchema parsed = torch::jit::parseSchema(schema);
        // An earlier build may be loaded. To define its operators again would end the process.
        auto old = c10::Dispatcher::singleton().findSchema(parsed.operator_name());
        if (!old)
            library.def(schema.c_str());
        else if (old->schema() != parsed)
            run = trace = [name](Arguments) {
                TORCH_CHECK(false, name,
                            " was loaded before with other parameters: restart Python");
            };
        implement(name, c10::DispatchKey::CompositeExplicitAutograd, run);
        implement(name, c10::DispatchKey::Meta, trace);
    }

    void implement(const std::string &name, c10::DispatchKey key, Action action) {
        auto boxed =
            torch::CppFunction::makeFromBoxedFunctor(std::make_unique<BoxedAction>(action));
        library.impl(name.c_str(), torch::dispatch(key, std::move(boxed)));
    }
};

} // namespace
} // namespace notebook

// PyTorch's macros with names that the notebook may have a use for.
#undef CHECK
#undef DCHECK
#undef LOG
