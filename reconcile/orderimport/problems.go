package orderimport

import (
	"fmt"
	"strings"
)

// MaxProblems is the most problems that are listed. A file with more has one cause for most of them.
const MaxProblems = 50

// A Problem is a fault of a file, at a line or, with line 0, as a whole.
type Problem struct {
	Line    int    `json:"line,omitzero"`
	Column  string `json:"column,omitzero"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	switch {
	case p.Column != "":
		return fmt.Sprintf("line %d, column %q: %s", p.Line, p.Column, p.Message)
	case p.Line > 0:
		return fmt.Sprintf("line %d: %s", p.Line, p.Message)
	default:
		return p.Message
	}
}

// Problems is the error of a file from which nothing was imported.
type Problems []Problem

// Add notes a problem, unless the list is full.
func (ps *Problems) Add(line int, column, format string, args ...any) {
	if !ps.Full() {
		*ps = append(*ps, Problem{line, column, fmt.Sprintf(format, args...)})
	}
}

// Full reports whether looking for more problems is pointless.
func (ps Problems) Full() bool { return len(ps) >= MaxProblems }

func (ps Problems) Error() string {
	var text strings.Builder
	text.WriteString("nothing was imported:")
	for _, p := range ps {
		text.WriteString("\n  " + p.String())
	}
	if ps.Full() {
		fmt.Fprintf(&text, "\n  (only the first %d problems are listed)", MaxProblems)
	}
	return text.String()
}
