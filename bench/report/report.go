// Package report writes figures as Markdown, and puts them into the page.
package report

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"
)

// A Section is what stands between two markers of the page.
type Section struct{ Name, Markdown string }

// Replace puts a section between the page's markers <!-- NAME --> and <!-- /NAME -->.
func Replace(path string, s Section) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	opening, closing := "<!-- "+s.Name+" -->", "<!-- /"+s.Name+" -->"
	before, rest, _ := strings.Cut(string(page), opening)
	_, after, found := strings.Cut(rest, closing)
	if !found {
		return fmt.Errorf("%s lacks the markers %s and %s", path, opening, closing)
	}
	return os.WriteFile(path, []byte(before+opening+"\n"+strings.TrimSpace(s.Markdown)+"\n"+closing+after), 0o644)
}

// Table writes rows under a header. The columns after the first texts are numbers.
func Table(texts int, header []string, rows [][]string) string {
	rule := make([]string, len(header))
	for i := range rule {
		if rule[i] = "---:"; i < texts {
			rule[i] = "---"
		}
	}
	var table strings.Builder
	for _, row := range append([][]string{header, rule}, rows...) {
		table.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return table.String()
}

// Number writes a value with three significant digits, or all of its whole ones.
func Number(value float64) string {
	if math.Abs(value) < 100 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	return message.NewPrinter(language.English).Sprint(number.Decimal(math.Round(value)))
}

// Judged writes a value, and marks it if it misses its target.
func Judged(value float64, met bool) string {
	if met {
		return Number(value)
	}
	return "**" + Number(value) + " ✗**"
}
