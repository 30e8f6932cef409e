"""Seeded random C++ functions over every scalar type, for programs/differential.h."""

import random

INTEGERS = ("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64")
FLOATS = ("f16", "bf16", "f32", "f64")
TYPES = ("bool", *INTEGERS, *FLOATS)
COMPARISONS = ("<", "<=", "==", "!=", ">", ">=")
ARRAY_SIZE = 8

# In a form, {a}, {b} and {c} have the result's type {T}, {p} is a bool and {n} an i32.
COMMON_FORMS = (
    "{a} + {b}",
    "{a} - {b}",
    "{a} * {b}",
    "-{a}",
    "{p} ? {a} : {b}",
    "called<{T}>({a}, {b}, {p})",
)
PAIR_FORMS = (
    "join<{T}>(Pair<{T}>{{{a}, {b}}} + Pair<{T}>{{{c}, {a}}})",
    "join<{T}>(Pair<{T}>{{{a}, {b}}} * Pair<{T}>{{{c}, {b}}}.yx)",
)
INTEGER_FORMS = (
    *COMMON_FORMS,
    *PAIR_FORMS,
    "{a} * {b} + {c}",
    "{a} / divisor({b})",
    "{a} % divisor({b})",
    "{a} & {b}",
    "{a} | {b}",
    "{a} ^ {b}",
    "({a} & {b}) | (~{a} & {c})",
    "~({a} ^ {b}) & {c}",
    "{a} << ({n} & {top})",
    "{a} >> ({n} & {top})",
    "{a} >> {bit} & {small}",
    "({a} << {bit}) + {b}",
    "({a} & 0xff00) | ({b} & 0xff)",
    "(u32({a}) & 0xffffff) * (u32({b}) & 0xffff)",
    "multiply_high({a}, {b})",
    "__builtin_elementwise_min({a}, {b})",
    "__builtin_elementwise_max(__builtin_elementwise_min({a}, {b}), {c})",
    "__builtin_elementwise_add_sat({a}, {b})",
    "__builtin_elementwise_sub_sat({a}, {b})",
    "__builtin_popcountg(u{size}({a}))",
    "__builtin_clzg(u{size}({a}), {size})",
    "__builtin_ctzg(u{size}({a}), -1)",
    "__builtin_bitreverse{size}({a})",
    "__builtin_rotateleft{size}({a}, {n})",
    "__builtin_bswap64({a}) >> (64 - {size})",
    "join<{T}>(__builtin_elementwise_max(Pair<{T}>{{{a}, {b}}}, Pair<{T}>{{{c}, {a}}}))",
    "join<{T}>(__builtin_elementwise_sub_sat(Pair<{T}>{{{a}, {b}}}, Pair<{T}>{{{c}, {c}}}))",
    "join<{T}>(Pair<{T}>{{{a}, {b}}} >> (Pair<{T}>{{{c}, {a}}} & {T}({top})))",
)
BF16_FORMS = (*COMMON_FORMS, "{a} / {b}", "from_bits<{T}>(to_bits({a}) ^ {n})")
FLOAT_FORMS = (
    *BF16_FORMS,
    *PAIR_FORMS,
    "__builtin_elementwise_fma({a}, {b}, {c})",
    "join<{T}>(__builtin_elementwise_fma("
    "Pair<{T}>{{{a}, {b}}}, -Pair<{T}>{{{c}, {c}}}, Pair<{T}>{{{b}, {a}}}))",
    "__builtin_elementwise_abs({a})",
    "__builtin_elementwise_sqrt({a})",
    "__builtin_elementwise_floor({a})",
    "__builtin_elementwise_ceil({a})",
    "__builtin_elementwise_trunc({a})",
    "__builtin_elementwise_rint({a})",
    "__builtin_elementwise_round({a})",
    "__builtin_elementwise_copysign({a}, from_bits<{T}>(to_bits({b})))",
    "positive_zero(__builtin_elementwise_min({a}, {b}))",
    "positive_zero(__builtin_elementwise_max(__builtin_elementwise_min({a}, {b}), {c}))",
    "positive_zero(__builtin_elementwise_minimum({a}, {b}))",
    "__builtin_ldexp{suffix}({a}, i8({n}))",
)
BOOL_FORMS = ("{a} && {b}", "{a} || {b}", "{a} != {b}", "!{a}")
FORMS = {
    "bool": BOOL_FORMS,
    **dict.fromkeys(INTEGERS, INTEGER_FORMS),
    **dict.fromkeys(FLOATS, FLOAT_FORMS),
    "bf16": BF16_FORMS,
}


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        # A few types in each program make longer chains of each.
        self.types = ["bool", "i32", *self.random.sample(TYPES[1:], 3)]
        self.variables = [(kind, f"v{index}") for index, kind in enumerate(self.types * 2)]
        self.array_type = self.random.choice(self.types[1:])

    def function(self, name):
        lines = [f"BOTH void {name}(const u64* in, u64* out) {{"]
        for index, (kind, variable) in enumerate(self.variables):
            lines.append(f"{kind} {variable} = input<{kind}>(in[{index}]);")
        first = len(self.variables)
        cells = range(first, first + ARRAY_SIZE)
        inputs = ", ".join(f"input<{self.array_type}>(in[{cell}])" for cell in cells)
        lines.append(f"{self.array_type} array[] = {{{inputs}}};")
        lines += [self.statement(2) for _ in range(8)]
        results = [name for _, name in self.variables] + [f"array[{i}]" for i in range(ARRAY_SIZE)]
        lines += [f"out[{index}] = to_bits({result});" for index, result in enumerate(results)]
        return "\n".join([*lines, "}"])

    def statement(self, depth):
        choice = self.random.random() if depth else 1
        if choice < 0.12:
            test = self.expression("bool", 2)
            return f"if ({test}) {self.block(depth)} else {self.block(depth)}"
        if choice < 0.22:
            leave = (
                f"if ({self.expression('bool', 1)}) {self.random.choice(['break', 'continue'])};"
            )
            head = f"for (int left = {self.expression('i32', 1)} & 7; left > 0; --left)"
            return f"{head} {{\n{self.statement(depth - 1)}\n{leave}\n{self.statement(0)}\n}}"
        if choice < 0.27:
            ends = ("break;", "break;", "")
            cases = [f"case {n}: {self.statement(0)} {end}" for n, end in enumerate(ends)]
            cases.append(f"default: {self.statement(0)}")
            return f"switch ({self.expression('i32', 1)} & 3) {{\n" + "\n".join(cases) + "\n}"
        if self.random.random() < 0.1:
            return f"{self.cell()} = {self.expression(self.array_type, 2)};"
        kind, name = self.random.choice(self.variables)
        return f"{name} = {self.expression(kind, 3)};"

    def block(self, depth):
        return f"{{\n{self.statement(depth - 1)}\n{self.statement(0)}\n}}"

    def cell(self):
        return f"array[{self.expression('i32', 0)} & {ARRAY_SIZE - 1}]"

    def expression(self, kind, depth):
        choice = self.random.random()
        if depth == 0:
            return self.leaf(kind)
        other = self.random.choice(self.types[1:])
        if kind == "bool" and choice < 0.7:
            left, right = self.expression(other, depth - 1), self.expression(other, 0)
            return f"({left} {self.random.choice(COMPARISONS)} {right})"
        if choice < 0.2:
            return f"convert<{kind}>({self.expression(other, depth - 1)})"
        if choice < 0.25 and kind == self.array_type:
            return self.cell()
        size = int("".join(filter(str.isdigit, kind)) or 1)
        form = self.random.choice(FORMS[kind]).format(
            **{name: self.expression(kind, self.random.randrange(depth)) for name in "bc"},
            a=self.expression(kind, depth - 1),
            p=self.expression("bool", depth - 1),
            n=self.expression("i32", 0),
            T=kind,
            size=size,
            top=size - 1,
            bit=self.random.randrange(size),
            small=2 ** self.random.randint(1, 16) - 1,
            suffix="" if kind == "f64" else "f",
        )
        return f"{kind}({form})"

    def leaf(self, kind):
        if kind == "bool" or self.random.random() < 0.8:
            return self.random.choice([name for known, name in self.variables if known == kind])
        if kind in FLOATS:
            return (
                f"{kind}({self.random.choice([0.0, 0.5, 1.0, -2.0, 4.0, 0.15915494, -7.3, 1e4])}f)"
            )
        wide = self.random.getrandbits(self.random.choice([8, 16, 32, 64]))
        return f"{kind}({self.random.choice([self.random.randint(-17, 65), f'{wide}ull'])})"


def program(seeds):
    functions = [Writer(seed).function(f"function_{seed}") for seed in seeds]
    calls = [f"compare<function_{seed}>({seed});" for seed in seeds]
    main = ["int main() {", *calls, "return finish();", "}"]
    return "\n".join(['#include "differential.h"', *functions, *main, ""])
