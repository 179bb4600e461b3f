package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"unstuck/adapters/config"
	"unstuck/views/i18n"
)

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print JSON"} }

func yesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "go ahead without asking"}
}

func withReader(ctx context.Context, settings *config.Settings) context.Context {
	return i18n.With(ctx, i18n.Reader{Language: i18n.English, Zone: settings.TimeZone.Location, Now: time.Now()})
}

// printable writes out the characters that would move a terminal's cursor, or reorder its line.
// In a JSON string, the result means the same as the text.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// say prints one line of results, and remark one that is no part of them.
func say(cmd *cli.Command, format string, args ...any) {
	fmt.Fprintln(cmd.Root().Writer, printable(fmt.Sprintf(format, args...)))
}

func remark(cmd *cli.Command, format string, args ...any) {
	fmt.Fprintln(cmd.Root().ErrWriter, printable(fmt.Sprintf(format, args...)))
}

// printJSON prints a value on one line.
func printJSON[Value any](cmd *cli.Command, value Value) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintln(cmd.Root().Writer, printable(string(text)))
	}
	return err
}

// A table lines its rows up. It prints nothing before flush, and no header without a row.
type table struct {
	writer *tabwriter.Writer
	header []string
}

func newTable(cmd *cli.Command, header ...string) *table {
	return &table{tabwriter.NewWriter(cmd.Root().Writer, 0, 0, 2, ' ', 0), header}
}

func (t *table) row(cells ...string) {
	if header := t.header; len(header) > 0 {
		t.header = nil
		t.row(header...)
	}
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = printable(cell)
	}
	fmt.Fprintln(t.writer, strings.Join(safe, "\t"))
}

func (t *table) flush() error { return t.writer.Flush() }

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// confirm asks a question, unless --yes has answered it. Only "y" or "yes" agrees.
func confirm(ctx context.Context, cmd *cli.Command, question string) bool {
	if cmd.Bool("yes") {
		return true
	}
	fmt.Fprintf(cmd.Root().ErrWriter, "%s [y/N] ", printable(question))
	answer, _ := await(ctx, func() (string, error) { return readLine(cmd.Root().Reader) })
	if !isTerminal(cmd.Root().Reader) {
		remark(cmd, "")
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func readLine(r io.Reader) (string, error) {
	lines := bufio.NewScanner(r)
	lines.Scan()
	return lines.Text(), lines.Err()
}

// await lets Ctrl-C end a wait for input.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
