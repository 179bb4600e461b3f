package main

import (
	"context"
	"errors"
	"time"

	"github.com/urfave/cli/v3"

	"unstuck/adapters/store"
	"unstuck/reconcile"
)

const pruneEvery = time.Hour

// A pruning counts what was removed.
type pruning struct {
	store.Pruned
	BulkJobs int64 `json:"bulk_jobs"`
	Webhooks int64 `json:"webhooks"`
	SignIns  int64 `json:"sign_ins"`
}

func pruneCommand() *cli.Command {
	return &cli.Command{
		Name:  "prune",
		Usage: "erase and remove what is past its retention",
		Description: "A server does this every hour. It is safe beside one, and never touches open work.\n" +
			"A period that is not given is the server's. A pruned order's id can still never charge again.",
		Flags:  append(optionFlags(func(key string) bool { return key == "erase_after" || key == "keep_for" }), jsonFlag()),
		Action: withProgram(pruneNow),
	}
}

func pruneNow(ctx context.Context, cmd *cli.Command, p *program) error {
	keep, err := p.store.Retention(ctx)
	if err != nil {
		return err
	}
	// A default must not erase what the server is set to keep.
	if keep.EraseAfter == 0 || p.settings.Given("erase_after") {
		keep.EraseAfter = p.settings.EraseAfter.Length()
	}
	if keep.KeepFor == 0 || p.settings.Given("keep_for") {
		keep.KeepFor = p.settings.KeepFor.Length()
	}
	pruned, err := p.prune(ctx, keep)
	if err != nil {
		return err
	}
	if cmd.Bool("json") {
		return printJSON(cmd, pruned)
	}
	say(cmd, "Orders pruned: %d. Orders whose metadata was erased: %d.", pruned.Orders, pruned.Erased)
	say(cmd, "Removed: %d audit entries, %d runs, %d bulk jobs, %d incoming webhooks, %d expired sign-ins.",
		pruned.AuditEntries, pruned.Runs, pruned.BulkJobs, pruned.Webhooks, pruned.SignIns)
	return nil
}

// prune goes on past a part that fails.
func (p *program) prune(ctx context.Context, keep reconcile.Retention) (pruned pruning, err error) {
	now := reconcile.Now()
	var failures [4]error
	pruned.SignIns, failures[0] = p.access.Prune(ctx)
	pruned.BulkJobs, failures[1] = p.bulk.Prune(ctx, now.Add(-keep.KeepFor))
	pruned.Webhooks, failures[2] = p.inbox().Prune(ctx)
	pruned.Pruned, failures[3] = p.store.Prune(ctx, keep, now)
	return pruned, errors.Join(failures[:]...)
}

func (s *server) pruneOnTimer(ctx context.Context) error {
	keep := reconcile.Retention{EraseAfter: s.settings.EraseAfter.Length(), KeepFor: s.settings.KeepFor.Length()}
	if err := s.store.PublishRetention(ctx, keep); err != nil {
		return err
	}
	pruned, err := s.prune(ctx, keep)
	if pruned.Orders+pruned.Erased > 0 {
		s.log.Info("pruned", "orders", pruned.Orders, "erased", pruned.Erased)
	}
	return err
}
