// The clock loop around one CXXRTL design. It is included after the design and these macros:
//   INPUTS(X), OUTPUTS(X)  X(number, member) for each port
//   ONE_PASS               the design is flat and has no feedback, so one evaluation makes a cycle
//   STREAMS                it has the streams `i` and `o`
//   WAVEFORM               it has debug information, for a VCD file
// Every argument and result is a size_t, and only WAVEFORM does any I/O, so this also builds for wasm32.

#include <cstdlib>
#ifdef WAVEFORM
#include <cstdio>
#include <cxxrtl/cxxrtl_vcd.h>
#else
// All that is needed of the C++ library, which is then not linked.
void std::__libcpp_verbose_abort(const char *, ...) noexcept { abort(); }
void *operator new(size_t bytes) { return malloc(bytes + 1) ?: (abort(), nullptr); }
void *operator new[](size_t bytes) { return operator new(bytes); }
void operator delete(void *address, size_t) noexcept { free(address); }
void operator delete[](void *address) noexcept { free(address); }
#endif

#ifdef __wasm__
#define EXPORT(name) extern "C" __attribute__((export_name(#name))) size_t name
#elif defined(_WIN32)
#define EXPORT(name) extern "C" __declspec(dllexport) size_t name
#else
#define EXPORT(name) extern "C" __attribute__((visibility("default"))) size_t name
#endif

namespace {

using cxxrtl::value;
using cxxrtl::wire;

template <size_t Bits> const value<Bits> &now(const value<Bits> &port) { return port; }
template <size_t Bits> const value<Bits> &now(const wire<Bits> &port) { return port.curr; }

template <size_t Bits> void load(value<Bits> &port, const uint32_t *words) {
    memcpy(port.data, words, sizeof port.data);
    port.data[port.chunks - 1] &= port.msb_mask;
}

struct Bench {
    cxxrtl_design::p_unit top;
    uint64_t cycle = 0;

#ifdef WAVEFORM
    cxxrtl::debug_items items;
    cxxrtl::vcd_writer vcd;
    FILE *file = nullptr;

    void trace(uint64_t nanoseconds) {
        if (!file) return;
        vcd.sample(nanoseconds);
        fwrite(vcd.buffer.data(), 1, vcd.buffer.size(), file);
        vcd.buffer.clear();
    }
#endif

    void settle() {
        top.p_clk.data[0] = 0;
        // The bound keeps an oscillating design from hanging the caller.
        for (int pass = 0; pass < 10000; pass++) {
            bool converged = top.eval();
            if (!top.commit() || (converged && pass)) break;
        }
    }

    // Between these two, the outputs are what a register would see at the rising edge.
    void before_edge() {
#if defined(ONE_PASS) && !defined(WAVEFORM)
        top.prev_p_clk.data[0] = 0;
#else
        settle();
#endif
#ifdef WAVEFORM
        trace(10 * cycle + 5);
#endif
        top.p_clk.data[0] = 1;
        top.eval();
    }

    void after_edge() {
        top.commit();
        cycle++;
#ifdef WAVEFORM
        top.step();
        trace(10 * cycle);
#endif
    }

#ifdef STREAMS
    using Input = std::decay_t<decltype(now(top.p_i____payload))>;
    using Output = std::decay_t<decltype(now(top.p_o____payload))>;

    struct Job {
        uint64_t inputs, outputs;  // Transfers on each stream. The rest are cycle numbers, filled in here.
        uint64_t offered, first_taken, last_taken, first_valid, last_valid;
    };
    enum Outcome { RUNNING, DONE, STUCK, UNASKED, WITHDRAWN, NOT_BLANK };

    struct Exchange {
        Job *jobs;
        size_t count;
        const uint32_t *input;
        uint32_t *output;
        bool back_to_back, blank;
        uint64_t stall, spacing, patience, rest, random;

        size_t sending = 0, receiving = 0;
        uint64_t sent = 0, received = 0, quiet = 0, resting = 0, input_pause = 0, output_pause = 0;
        bool offering = false, waiting = false, idle = false;
        Output held;

        uint64_t draw() {
            random ^= random << 13, random ^= random >> 7, random ^= random << 17;
            return random >> 8;
        }

        // Half of all transfers follow a pause, of any order of magnitude up to the limit.
        uint64_t pause(bool between_jobs) {
            if (!stall || draw() % 2) return 0;
            uint64_t longest = between_jobs || stall < 256 ? stall : 256;
            return 1 + draw() % (1 + ((longest - 1) >> draw() % (65 - __builtin_clzll(longest))));
        }
    } x;

    void scramble_input() {
        uint32_t noise[Input::chunks];
        for (uint32_t &word : noise) word = uint32_t(x.draw());
        load(top.p_i____payload, noise);
    }

    // One at a time, a job is offered once the design has answered the last and is ready again.
    bool may_offer() {
        if (x.sending == x.count) return false;
        if (!x.sent && !x.back_to_back && !x.idle) return false;
        return !x.input_pause || !x.input_pause--;
    }

    Outcome exchange(size_t cycles) {
        for (; cycles && x.receiving < x.count; cycles--) {
            if (!x.offering && may_offer()) {
                load(top.p_i____payload, x.input);
                x.input += Input::chunks;
                x.offering = true;
                if (!x.sent) x.jobs[x.sending].offered = cycle;
            }
            top.p_i____valid.data[0] = x.offering;
            top.p_o____ready.data[0] = !x.output_pause;

            before_edge();
            bool ready = now(top.p_i____ready).data[0], valid = now(top.p_o____valid).data[0];
            Output payload = now(top.p_o____payload);
            uint64_t edge = cycle;
            after_edge();

            x.quiet++;
            if (x.offering && ready) {
                Job &job = x.jobs[x.sending];
                if (!x.sent) job.first_taken = edge;
                job.last_taken = edge;
                if (++x.sent == job.inputs) x.sent = x.resting = 0, x.sending++, x.idle = false;
                x.offering = false, x.quiet = 0, x.input_pause = x.pause(!x.sent);
                if (x.spacing && !x.sent) x.input_pause += x.draw() % x.spacing;
                scramble_input();
            } else if (x.sending == x.receiving && !x.sent) {
                x.idle |= ready || ++x.resting > x.rest;
            }

            if (x.waiting && (!valid || payload != x.held)) return WITHDRAWN;
            if (valid) {
                Job &job = x.jobs[x.receiving];
                if (x.receiving == x.sending && !x.sent) return UNASKED;
                if (!x.waiting) {
                    if (!x.received) job.first_valid = edge;
                    job.last_valid = edge;
                }
                x.held = payload, x.waiting = x.output_pause, x.quiet = 0;
                if (x.output_pause) {
                    x.output_pause--;
                    continue;
                }
                memcpy(x.output, payload.data, sizeof payload.data);
                x.output += Output::chunks;
                if (++x.received == job.outputs) {
                    if (x.receiving == x.sending) return UNASKED;
                    x.received = 0, x.receiving++;
                }
                x.output_pause = x.pause(!x.received);
            } else if (x.blank && payload) {
                return NOT_BLANK;
            }
            if (x.quiet > x.patience + x.stall + x.spacing + x.rest) return STUCK;
        }
        return x.receiving == x.count ? DONE : RUNNING;
    }
#endif

    bool read(size_t port, uint32_t *words) {
        switch (port) {
#define X(number, member) \
    case number: memcpy(words, now(top.member).data, sizeof now(top.member).data); return true;
            OUTPUTS(X)
#undef X
        }
        return false;
    }
};

Bench &bench(size_t handle) { return *reinterpret_cast<Bench *>(handle); }

}  // namespace

EXPORT(sim_allocate)(size_t bytes) { return size_t(calloc(bytes + 1, 1)); }
EXPORT(sim_release)(size_t address) { return free((void *)address), 0; }
EXPORT(sim_create)() { return size_t(new Bench()); }
EXPORT(sim_destroy)(size_t handle) { return delete &bench(handle), 0; }

EXPORT(sim_set)(size_t handle, size_t port, size_t words) {
    switch (port) {
#define X(number, member) \
    case number: load(bench(handle).top.member, (const uint32_t *)words); break;
        INPUTS(X)
#undef X
    }
    return 0;
}

EXPORT(sim_get)(size_t handle, size_t port, size_t words) {
    bench(handle).settle();
    return bench(handle).read(port, (uint32_t *)words);
}

EXPORT(sim_tick)(size_t handle, size_t cycles) {
    for (Bench &b = bench(handle); cycles; cycles--) b.before_edge(), b.after_edge();
    return 0;
}

// Runs up to and including the first edge that sees `level` in the port's low word. Gives the edges before it.
EXPORT(sim_tick_until)(size_t handle, size_t port, size_t words, size_t level, size_t cycles) {
    Bench &b = bench(handle);
    for (size_t passed = 0; passed < cycles; passed++) {
        b.before_edge();
        b.read(port, (uint32_t *)words);
        b.after_edge();
        if (*(uint32_t *)words == level) return passed;
    }
    return cycles;
}

#ifdef STREAMS
EXPORT(sim_begin)(size_t handle, size_t jobs, size_t count, size_t input, size_t output, size_t back_to_back,
                  size_t blank, size_t stall, size_t spacing, size_t patience, size_t rest, size_t seed) {
    Bench &b = bench(handle);
    b.x = {(Bench::Job *)jobs, count, (const uint32_t *)input, (uint32_t *)output, bool(back_to_back),
           bool(blank), stall, spacing, patience, rest, (uint64_t(seed) + 1) * 0x9e3779b97f4a7c15};
    b.x.output_pause = b.x.pause(true);
    b.scramble_input();
    return 0;
}

EXPORT(sim_exchange)(size_t handle, size_t cycles) { return bench(handle).exchange(cycles); }

EXPORT(sim_answered)(size_t handle) { return bench(handle).x.receiving; }
#endif

#ifdef WAVEFORM
EXPORT(sim_open_waveform)(size_t handle, size_t path) {
    Bench &b = bench(handle);
    b.top.debug_info(&b.items, nullptr, "unit ");
    b.vcd.timescale(1, "ns");
    b.vcd.add_without_memories(b.items);
    return (b.file = fopen((const char *)path, "wb")) != nullptr;
}

EXPORT(sim_close_waveform)(size_t handle) {
    FILE *file = bench(handle).file;
    bench(handle).file = nullptr;
    bool failed = ferror(file);
    return !(fclose(file) || failed);
}
#endif
