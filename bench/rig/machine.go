package rig

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Machine describes the processor and the memory.
func Machine() string {
	after := func(file, label string) string {
		_, rest, _ := strings.Cut(proc("%s", file), label)
		line, _, _ := strings.Cut(rest, "\n")
		return strings.Trim(line, ": \tkB")
	}
	return fmt.Sprintf("%d cores (%s), %.0f GB, %s", runtime.NumCPU(), after("cpuinfo", "model name"),
		number(after("meminfo", "MemTotal"))/(1<<20), runtime.Version())
}

// Busy watches the machine for a moment, and returns the share of its processors that was in use.
func Busy() float64 {
	read := func() (idle, all float64) {
		times := strings.Fields(proc("stat"))[1:9]
		for _, ticks := range times {
			all += number(ticks)
		}
		return number(times[3]), all
	}
	idleBefore, allBefore := read()
	time.Sleep(2 * time.Second)
	idle, all := read()
	return 1 - (idle-idleBefore)/(all-allBefore)
}

// proc reads a file of /proc. One whose process has exited is empty.
func proc(format string, args ...any) string {
	content, _ := os.ReadFile("/proc/" + fmt.Sprintf(format, args...))
	return string(content)
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(strings.TrimSpace(text), 64) // empty counts as 0
	return value
}

// Percentile returns the value that p in a hundred do not exceed.
func Percentile(values []float64, p int) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[(len(values)-1)*p/100]
}

// Ms returns a duration in milliseconds.
func Ms(d time.Duration) float64 { return d.Seconds() * 1000 }
