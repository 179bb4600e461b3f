package main

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unstuck/bench/report"
	"unstuck/bench/rig"
)

// benchmarkLine has the name, the nanoseconds and the other metrics of a result of go test.
var benchmarkLine = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(\d+) ns/op(.*)$`)

// imports runs the product's own benchmarks of reading files.
func (b *bench) imports(ctx context.Context) ([]report.Section, error) {
	var env []string
	if slices.Contains(b.engines, rig.PostgreSQL) { // the tests' own scratch server does not sync
		server, err := rig.StartPostgres(ctx, filepath.Join(b.scratch, "imports"))
		if err != nil {
			return nil, err
		}
		defer server.Close()
		env = []string{"UNSTUCK_TEST_POSTGRES=" + server.URL("postgres")}
	}
	var rows [][]string
	statementRows := 100_000 / b.shrink
	for _, benchmark := range []struct {
		name string
		args []string
	}{
		{"A statement of " + report.Number(float64(statementRows)) + " rows", []string{"./reconcile/statement", "-rows", strconv.Itoa(statementRows)}},
		{"A shop's orders", []string{"./cmd/unstuck"}},
	} {
		if !b.only.MatchString(benchmark.name) {
			continue
		}
		line := append([]string{"go", "test", "-C", root, "-run", "^$", "-bench", "Import", "-benchtime", "1x", "-timeout", "1h"}, benchmark.args...)
		output, err := rig.Run(rig.Command(ctx, env, line...))
		if err != nil {
			return nil, err
		}
		results := benchmarkLine.FindAllStringSubmatch(output, -1)
		if len(results) == 0 {
			return nil, fmt.Errorf("%s has no benchmark of an import", benchmark.args[0])
		}
		for _, result := range slices.SortedFunc(slices.Values(results), slices.Compare) {
			nanoseconds, _ := strconv.ParseFloat(result[2], 64) // the pattern admits only digits
			var metrics []string
			for pair := range slices.Chunk(strings.Fields(result[3]), 2) {
				metrics = append(metrics, strings.Join(pair, " "))
			}
			rows = append(rows, []string{benchmark.name, "`" + result[1] + "`", strings.Join(metrics, ", "), report.Number(nanoseconds / 1e9)})
		}
	}
	return []report.Section{{Name: "imports", Markdown: report.Table(3, []string{"File", "Benchmark", "Also measured", "Seconds"}, rows)}}, nil
}
