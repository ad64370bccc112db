"""The kinds of cell that test_edits.py makes notebooks of.

In their texts, @ is a number that makes the names their own. These are drawn anew for each edit:

    $k  a small number                    $n  the value of an earlier cell
    $c  a constant of an earlier cell     $d  a value of one that device code can use
    $m  a macro of an earlier cell

A mutation changes the cell's state by literals alone, so it means the same whenever it is made.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    texts: tuple  # An edit takes any one.
    value: str  # An int expression, which changes nothing.
    mutation: str = ""
    offers: str = "n"  # The holes that its value can fill.
    needs: str = ""  # The kind of an earlier cell, whose number is then `.
    keeps_state: bool = False  # Even when it is run again.
    header: bool = False  # The text goes into a file, which the cell includes.


def kind(*texts, value, **rest):
    return Kind(texts, value, **rest)


KINDS = {
    "macro": kind("#define M@ $k", "#define M@ ($k + $m)", value="M@", offers="ncdm"),
    "function_macro": kind("#define F@(x) ((x) * $k + $c)", value="F@(2)", offers="ncd"),
    "constant": kind(
        "const int C@ = $k + $c;",
        "constexpr int C@ = $k;",
        "static const int C@ = $c;",
        "enum { C@ = $k + $c };",
        value="C@",
        offers="ncd",
    ),
    "member_constant": kind(
        "struct Cfg@ { static constexpr int size = $k + $c; };", value="Cfg@::size", offers="ncd"
    ),
    "enumerator": kind(
        "enum class E@ { none, some = $k + $c };", value="(int)E@::some", offers="ncd"
    ),
    "constexpr_function": kind(
        "__host__ __device__ constexpr int ce@(int x) { return x + $k + $c; }",
        value="ce@(1)",
        offers="ncd",
    ),
    "variable_template": kind(
        "template <class T> constexpr int vt@ = sizeof(T) + $k;", value="vt@<short>", offers="nc"
    ),
    "alias": kind(
        "using A@ = short;",
        "typedef long A@;",
        "using A@ = char[$k];",
        value="(int)sizeof(A@)",
        offers="ncd",
    ),
    "function": kind(
        "int f@(int x) { return x + $k * $n; }",
        "static inline int f@(int x) { return x * $k - $n; }",
        "auto f@(int x) -> int { return $k; }",
        value="f@(2)",
    ),
    "overload": kind(
        "int o@(float) { return $k; }",
        "int o@(double) { return 10 + $k + $n; }",
        "int o@(float, int by = $k) { return 20 + by; }",
        "template <class T> int o@(T) { return 30 + $k; }",
        "int o@(float) { return $k; }\nint o@(int) { return -1; }",
        value="o@(1.f)",
    ),
    "template": kind(
        "template <class T> int t@(T) { return $k + $n; }",
        "template <class T> int t@(T) { return $k; }\ntemplate <> int t@(int) { return 50 + $k; }",
        value="t@(1)",
    ),
    "class_template": kind(
        "template <class T> struct B@ { static int get() { return $k + $n; } };",
        "template <class T> struct B@ { static int get() { return $k; } };\n"
        "template <class T> struct B@<T *> { static int get() { return 50 + $k; } };",
        value="B@<int *>::get()",
    ),
    "namespace": kind(
        "namespace ns@ { inline namespace inner { int get() { return $k + $n; } } }",
        "namespace ns@ { const int base = $k; int get() { return base + $n; } }",
        value="ns@::get()",
    ),
    "conditional": kind(
        "#if $m % 2\nint if@() { return $k; }\n#else\nint if@() { return 20 + $n; }\n#endif",
        "#if $m > 4\n#define IF@ $k\n#else\n#define IF@ 30\n#endif\nint if@() { return IF@; }",
        value="if@()",
    ),
    "defining_macro": kind(
        "#define MAKE@(name) int name() { return $k + $c; }", value="0", offers=""
    ),
    "made_by_macro": kind("MAKE`(made@)", value="made@()", needs="defining_macro"),
    "header": kind(
        "inline int h@() { return $k + $c; }",
        "#pragma once\nconstexpr int H@ = $k;\ninline int h@() { return H@; }",
        value="h@()",
        header=True,
    ),
    "operator": kind(
        "struct Op@ { int v; };\nint operator+(Op@ a, Op@ b) { return a.v + b.v + $k + $n; }",
        "struct Op@ { int v; friend int operator+(Op@ a, Op@) { return a.v * $k; } };",
        value="(Op@{1} + Op@{2})",
    ),
    "swap": kind(
        "struct Sw@ { int a; };\nint sw@() { Sw@ s[2] = {{1}, {2}}; std::reverse(s, s + 2); "
        "return s[0].a; }",
        "struct Sw@ { int a; };\nvoid swap(Sw@ &x, Sw@ &y) { x.a = y.a + $k; }\n"
        "int sw@() { Sw@ s[2] = {{1}, {2}}; std::reverse(s, s + 2); return s[0].a; }",
        value="sw@()",
    ),
    "range": kind(
        "struct R@ { int a[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9}; };\n"
        "int *begin(R@ &r) { return r.a; }\nint *end(R@ &r) { return r.a + $k; }",
        value="[] { R@ r; int sum = 0; for (int e : r) sum += e; return sum; }()",
    ),
    "variable": kind(
        "int v@ = $k;",
        "long v@{$k};",
        "static short v@($k);",
        "thread_local int v@ = $k;",
        "auto v@ = $k;",
        value="(int)v@",
        mutation="v@ += $k;",
    ),
    "pointer": kind("auto *p@ = &v`;", value="(int)*p@", needs="variable"),
    "reference": kind("auto &r@ = v`;", value="(int)r@", needs="variable"),
    "pointer_to_static": kind("int *ps@ = &sl`();", value="*ps@", needs="static_local"),
    "sized": kind(
        "int s@[$c + 1] = {$k};",
        "std::array<int, $c + 1> s@ = {$k};",
        "std::vector<int> s@($c + 1, $k);",
        value="(int)(std::size(s@) * 100 + s@[0] + s@[std::size(s@) - 1])",
        mutation="s@[0] += $k;",
    ),
    "allocated": kind(
        "int *al@ = new int[$c + 1]();",
        "auto al@ = std::make_unique<int[]>($c + 1);",
        value="al@[0]",
        mutation="al@[0] += $k;",
    ),
    "const_object": kind(
        "struct Co@ { int *p; Co@(int v) : p(new int(v)) {} };\nconst Co@ co@($k);",
        "struct Co@ { mutable int p[1]; };\nconst Co@ co@ = {{$k}};",
        "struct Co@ { mutable int p[1]; };\nconstexpr Co@ co@ = {{$k}};",
        value="co@.p[0]",
        mutation="co@.p[0] += $k;",
    ),
    "static_in_class": kind(
        "struct In@ { static inline int n = $k; static int &at() { return n; } };",
        "struct In@ { static int &at() { static int n = $k; return n; } };",
        "template <class T> struct Of@ { static int n; };\ntemplate <class T> int Of@<T>::n = $k;\n"
        "struct In@ { static int &at() { return Of@<char>::n; } };",
        value="In@::at()",
        mutation="In@::at() += $k;",
    ),
    "static_local": kind(
        "int &sl@() { static int n = $k; return n; }",
        "int &sl@() { thread_local int n = $k; return n; }",
        "int &sl@() { static std::array<int, 2> n = {$k}; return n[0]; }",
        'int &sl@() { static std::optional<int> n = std::stoi("$k"); return *n; }',
        value="sl@()",
        mutation="sl@() += $k;",
    ),
    "struct": kind(
        "struct S@ { int a = 1; int get() const { return a * $k + $n; } };",
        "struct S@ { int a = 1; int get() const; };\nint S@::get() const { return a + $k; }",
        "struct S@ { long pad = 7; int a = 1; int get() const { return a + $k; } };",
        "struct S@ { int a = 1; char b[$c + 1]; int get() const { return a + sizeof b; } };",
        value="S@{}.get()",
    ),
    "object": kind(
        "S` ob@[1];",
        "std::vector<S`> ob@(1);",
        "S` *ob@ = new S`[1];",
        value="ob@[0].get()",
        mutation="ob@[0].a += $k;",
        needs="struct",
    ),
    "owner": kind(
        "struct W@ { static int total; static int get() { return $k + $n; } };",
        value="W@::get()",
    ),
    "static_member": kind(
        "int W`::total = $k;", value="W`::total", mutation="W`::total += $k;", needs="owner"
    ),
    "base": kind(
        "struct V@ { int a = 0; virtual int get() { return a + $k + $n; } virtual ~V@() {} };",
        "struct V@ { int a = 0; virtual int other() { return -1; } "
        "virtual int get() { return a + $k; } virtual ~V@() {} };",
        value="V@().get()",
    ),
    "derived": kind(
        "struct D@ : V` { int get() override { return a + 40 + $k + $n; } };\nusing Base@ = V`;",
        "struct D@ : V` {};\nusing Base@ = V`;",
        value="D@().get()",
        needs="base",
    ),
    "polymorphic": kind(
        "Base` *po@ = new D`;",
        "std::unique_ptr<Base`> po@ = std::make_unique<D`>();",
        "D` whole@; Base` *po@ = &whole@;",
        value="po@->get()",
        mutation="po@->a += $k;",
        needs="derived",
    ),
    "stored_function": kind(
        "int (*sf@)(int) = f`;",
        "std::function<int(int)> sf@ = f`;",
        "std::function<int(int)> sf@ = [](int x) { return f`(x) + $n; };",
        "auto sf@ = [](int x) { return f`(x) + $c; };",
        value="sf@(3)",
        needs="function",
    ),
    "device_function": kind(
        "__device__ int d@(float x) { return x + $k + $d; }",
        "__device__ int d@(double x) { return 2 * x + $k; }",
        "template <class T> __device__ int d@(T x) { return x * $k; }",
        value="d@(1.f)",
        offers="d",
    ),
    "functor": kind(
        "struct Fn@ { int a = 2; __device__ int operator()() const { return a * $k + $d; } };",
        "struct Fn@ { char pad[$c + 1] = {}; int a = 3;\n"
        "  __device__ int operator()() const { return a + sizeof pad; } };",
        value="Fn@{}()",
        offers="d",
    ),
    "stored_functor": kind(
        "Fn` fo@;\ntemplate <class F> __global__ void ap@(F f, int *out) { *out = f(); }",
        value="(ap@<<<1, 1>>>(fo@, slot()), fetch())",
        mutation="fo@.a += $k;",
        needs="functor",
    ),
    "kernel": kind(
        "__global__ void k@(int *out) { *out = $k + $d; }",
        value="(k@<<<1, 1>>>(slot()), fetch())",
    ),
    "kernel_template": kind(
        "template <int N> __global__ void kt@(int *out) { *out = N * $k + $d; }",
        value="(kt@<2><<<1, 1>>>(slot()), fetch())",
    ),
    "stored_kernel": kind(
        "void (*sk@)(int *) = k`;", value="(sk@<<<1, 1>>>(slot()), fetch())", needs="kernel"
    ),
    "table": kind(
        "__constant__ int tb@[2];\n__global__ void rd@(int *out) { *out = tb@[1] * $k + $d; }",
        value="(rd@<<<1, 1>>>(slot()), fetch())",
        mutation="{ int h[2] = {0, $k}; cudaMemcpyToSymbol(tb@, h, sizeof h); }",
        keeps_state=True,
    ),
    "device_variable": kind(
        "__device__ int dv@ = $k;",
        value="dv@",
        offers="d",
        mutation="{ int h = $k; cudaMemcpyToSymbol(dv@, &h, sizeof h); }",
    ),
}
