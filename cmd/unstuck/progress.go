package main

import (
	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v3"
)

// A progress is a bar on a terminal, and nothing in a pipe or a cron job's mail.
type progress struct{ bar *progressbar.ProgressBar }

func newProgress(cmd *cli.Command, what string, total int64) progress {
	if total == 0 || cmd.Bool("quiet") || !isTerminal(cmd.Root().ErrWriter) {
		return progress{}
	}
	return progress{progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(cmd.Root().ErrWriter), progressbar.OptionSetDescription(what),
		progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(),
	)}
}

// A bar that cannot be drawn is no reason to stop the work, so its errors are dropped.
func (p progress) set(done int64) {
	if p.bar != nil {
		_ = p.bar.Set64(min(done, p.bar.GetMax64()))
	}
}

func (p progress) close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
