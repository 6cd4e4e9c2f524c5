#include "bench/measure/gbench.h"

#include <benchmark/benchmark.h>
#include <cstring>
#include <sstream>

namespace
{

constexpr benchmark::IterationCount most_iterations = 1 << 30;

struct SilentReporter : benchmark::BenchmarkReporter {
    bool ReportContext(const Context &) override
    {
        return true;
    }
    void ReportRuns(const std::vector<Run> &) override
    {
    }
};

// The flags undo what BENCHMARK_* variables may say: the supervisor lists, and writes the file.
void initialize()
{
    static char program[] = "bench_convbias", out[] = "--benchmark_out=", list[] = "--benchmark_list_tests=false",
                warm_up[] = "--benchmark_min_warmup_time=0";
    char *argv[] = {program, out, list, warm_up};
    int argc = std::size(argv);
    benchmark::Initialize(&argc, argv);
}

void run_repetition(benchmark::State &state, const cb_gbench *spec)
{
    spec->begin_repetition(spec->context);
    while (state.KeepRunning()) {
        double seconds = 0;
        const bool goes_on = spec->iterate(spec->context, &seconds);
        state.SetIterationTime(seconds);
        if (!goes_on) // it allows no break, so the iterations left are spent as one empty batch
            state.KeepRunningBatch(most_iterations - state.iterations());
    }
}

} // namespace

void cb_gbench_run(const cb_gbench *spec)
{
    initialize();
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): its registry owns the benchmark
    benchmark::RegisterBenchmark(spec->name, run_repetition, spec)
        ->UseManualTime()
        ->Iterations(most_iterations)
        ->Repetitions(spec->repetitions);
    SilentReporter reporter;
    benchmark::RunSpecifiedBenchmarks(&reporter, "all");
    benchmark::ClearRegisteredBenchmarks();
}

char *cb_gbench_context(void)
{
    initialize();
    std::ostringstream stream;
    benchmark::JSONReporter reporter;
    reporter.SetOutputStream(&stream);
    reporter.ReportContext(benchmark::BenchmarkReporter::Context());
    const std::string text = stream.str(); // {"context": {...}, "benchmarks": [
    const size_t begin = text.find('{', text.find("\"context\""));
    return strdup(text.substr(begin, text.rfind('}') + 1 - begin).c_str());
}
