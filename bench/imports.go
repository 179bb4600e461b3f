package main

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"strconv"

	"unstuck/bench/corners"
	"unstuck/bench/report"
	"unstuck/bench/rig"
)

// orderImportLine has the orders, the nanoseconds and the peak memory in a result of go test.
var orderImportLine = regexp.MustCompile(`(?m)^BenchmarkOrderImport/(\d+)\S*\s+\d+\s+(\d+) ns/op\s+([\d.]+) peak-MB`)

// imports times the reading of files. For -only, its steps are command, upload and orders.
func (b *bench) imports(ctx context.Context) ([]report.Section, error) {
	statements, err := corners.Statements(ctx, corners.Config{
		Binary: filepath.Join(b.scratch, product), Dir: b.scratch, Engines: b.engines, Shrink: b.shrink, Only: b.only,
	})
	sections := []report.Section{{Name: "imports", Markdown: statements}}
	if err != nil || !b.only.MatchString("orders") {
		return sections, err
	}
	orders, err := timeOrderImports(ctx)
	return append(sections, report.Section{Name: "order imports", Markdown: orders}), err
}

// timeOrderImports runs the product's own benchmark of reading a shop's orders.
func timeOrderImports(ctx context.Context) (string, error) {
	output, err := rig.Run(rig.Command(ctx, nil, "go", "test", "-C", root, "-run", "^$", "-bench", "OrderImport", "-benchtime", "1x", "./cmd/unstuck"))
	if err != nil {
		return "", err
	}
	var rows [][]string
	for _, result := range orderImportLine.FindAllStringSubmatch(output, -1) {
		figure := func(i int) float64 {
			value, _ := strconv.ParseFloat(result[i], 64) // the pattern admits only numbers
			return value
		}
		rows = append(rows, []string{report.Number(figure(1)), report.Number(figure(2) / 1e9), report.Number(figure(3))})
	}
	if len(rows) == 0 {
		return "", errors.New("cmd/unstuck has no benchmark of importing orders")
	}
	return report.Table(0, []string{"Requests", "Seconds", "Peak MB"}, rows), nil
}
