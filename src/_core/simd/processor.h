/* Whether this processor and its system run everything that setup.py's flags allow in a variant. */
#pragma once

#if defined(_WIN32) && (defined(_M_X64) || defined(__x86_64__))
#include <intrin.h>

enum { EAX, EBX, ECX, EDX };

static int cpuid(int leaf, int answer) {
    int answers[4];
    __cpuidex(answers, leaf, 0);
    return answers[answer];
}

static int has_all(unsigned long long bits, unsigned wanted) { return (bits & wanted) == wanted; }

/* Only a system that sets OSXSAVE may be asked which registers it saves. */
#ifndef _MSC_VER
__attribute__((target("xsave")))
#endif
static int system_saves(unsigned registers) {
    return has_all(cpuid(1, ECX), 1u << 27) && has_all(_xgetbv(0), registers);
}

static int runs_shuffles(void) { return has_all(cpuid(1, ECX), 1u << 9); }

/* MSVC's /arch flags allow more than they name, and Windows has no question for most of it. */
static int runs_avx2(void) {
    const unsigned fma = 1u << 12, movbe = 1u << 22, popcnt = 1u << 23, avx = 1u << 28, f16c = 1u << 29;
    const unsigned bmi = 1u << 3, avx2 = 1u << 5, bmi2 = 1u << 8, lzcnt = 1u << 5;
    return system_saves(0x06) && has_all(cpuid(1, ECX), fma | movbe | popcnt | avx | f16c)
        && cpuid(0, EAX) >= 7 && has_all(cpuid(7, EBX), bmi | avx2 | bmi2)
        && has_all(cpuid((int)0x80000001, ECX), lzcnt);
}

static int runs_avx512(void) {
    const unsigned f = 1u << 16, dq = 1u << 17, cd = 1u << 28, bw = 1u << 30, vl = 1u << 31;
    return runs_avx2() && system_saves(0xE0) && has_all(cpuid(7, EBX), f | dq | cd | bw | vl);
}

#elif defined(__x86_64__)
#define HAS __builtin_cpu_supports
#define runs_shuffles() HAS("ssse3")
#define runs_avx2() (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("popcnt"))
#define runs_avx512() (runs_avx2() && HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))

#else
#define runs_shuffles() 1
#define runs_avx2() 0
#define runs_avx512() 0
#endif
