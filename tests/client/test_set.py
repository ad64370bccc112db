"""%set, which gives a name a new value of the type that it was declared with."""

INCLUDES = "#include <string>\n#include <type_traits>\n#include <vector>\n"


def test_a_kernel_follows_a_constant_a_macro_and_a_device_variable(kernel):
    kernel.ok("""const int A = 1;
        #define B 2
        __constant__ int C[2] = {3, 4};
        __global__ void add(int *out) { *out = A + B + C[1]; }
        %array int out[1]""")
    kernel.ok("%set A = 100\n%set B = 20;\n%set C = {5, 6} // Both.")
    assert kernel.ok("add<<<1, 1>>>(out);\n*out").value == "126"


def test_each_kind_of_declaration_keeps_its_type(kernel):
    kernel.ok(f"""{INCLUDES}
        constexpr auto half_of = 0.5f;
        constexpr auto name = "a";
        #define RATE 0.5
        #define FAST true
        auto count = 3L;
        char word[] = "ab";
        std::string title("a");
        std::vector<bool> flags;
        dim3 block(8, 8);""")
    kernel.ok("""%set half_of = 3
        %set name = "true"
        %set RATE = 1
        %set FAST = "false"
        %set count = 7
        %set word = "longer"
        %set title = "b // c"
        %set flags = {"False", true}
        %set block = {4, 2}""")
    result = kernel.ok("""
        static_assert(half_of / 2 == 1.5f && RATE / 2 == 0.5 && !FAST);
        static_assert(std::is_same_v<decltype(count), long>);
        printf("%s %ld %s %s ", name, count, word, title.c_str());
        printf("%d%d %u", bool(flags[0]), bool(flags[1]), block.y);""")
    assert result.stdout == "true 7 longer b // c 01 2"


REFUSALS = [
    ("n = 3000000000", "CompileError", "narrowing"),
    ("n = 2.5", "CompileError", "narrowing"),
    ("size = -1", "CompileError", "narrowing"),
    ("N = 2.5", "CompileError", "narrowing"),
    ('fast = "yes"', "UsageError", "true or false"),
    ("title = 65", "UsageError", "holds text"),
    ("x = 0", "UsageError", "not a variable"),
    ("twice = 0", "UsageError", "not a variable"),
    ("fresh = {1, 2}", "UsageError", "declare fresh first"),
    ("n", "UsageError", "the form is"),
    ("n =", "UsageError", "the form is"),
]


def test_a_value_that_does_not_fit_changes_nothing(kernel):
    kernel.ok(f"""{INCLUDES}
        int twice(int a) {{ return 2 * a; }}
        int n = 1;
        const int N = 2;
        size_t size = 3;
        bool fast = false;
        std::string title = "a";
        %array int x[4]""")
    for line, ename, complaint in REFUSALS:
        assert complaint in kernel.fails(ename, f"%set {line}").text
    assert kernel.ok('n + N + size == 6 && !fast && title == "a" && x').value == "true"
