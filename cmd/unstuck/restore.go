package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/urfave/cli/v3"

	"unstuck/adapters/setting"
	"unstuck/adapters/store"
	"unstuck/reconcile"
	"unstuck/reconcile/bulk"
)

const actionRestore reconcile.Action = "database.restore"

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "restore",
		Usage:     "make a backup safe to work from",
		ArgsUsage: "[FILE]",
		Description: "With FILE, it creates the SQLite database from that backup. With none, it works on the database\n" +
			"as it is, as after pg_restore. Stop every server first: if any order is open, it waits one late window from then.\n" +
			"Each open order is then checked with its providers before it moves, or raised if they cannot be asked.\n" +
			"Stored API tokens and users with a password come back switched off, since some may have been revoked after the backup.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "stopped-for", Value: "0s", Usage: "how long the old servers have been stopped, like 20m, which shortens the wait"},
			&cli.BoolFlag{Name: "keep-access", Usage: "leave tokens and users working, if none was revoked after the backup"},
			jsonFlag(),
		},
		Action: restore,
	}
}

// A restoration is one restore, and what it did.
type restoration struct {
	OpenOrders      int      `json:"open_orders"`
	PausedJobs      int      `json:"paused_bulk_jobs"`
	DisabledUsers   []string `json:"disabled_users"`
	SuspendedTokens []string `json:"suspended_tokens"`

	cmd    *cli.Command
	config reconcile.Config
	// stoppedAt is the last moment at which an old server can have sent a call.
	stoppedAt time.Time
}

func restore(ctx context.Context, cmd *cli.Command) error {
	if cmd.NArg() > 1 {
		return wrongUsage(cmd, "give one FILE, or none")
	}
	var stoppedFor setting.Duration
	if err := stoppedFor.UnmarshalText([]byte(cmd.String("stopped-for"))); err != nil {
		return wrongUsage(cmd, "--stopped-for: %v", err)
	}
	settings, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	r := &restoration{DisabledUsers: []string{}, SuspendedTokens: []string{}, cmd: cmd, config: settings.Engine(), stoppedAt: time.Now().Add(-stoppedFor.Duration)}
	r.config.Log = settings.Logger(cmd.Root().ErrWriter)
	switch path, missing := missingFile(settings); {
	case cmd.Args().Present():
		err = store.RestoreFile(ctx, cmd.Args().First(), settings.Database.Reveal(), r.mend)
	case missing:
		err = fmt.Errorf("there is no database at %s; give the FILE of a backup to create it from", path)
	default:
		err = store.Restore(ctx, settings.Database.Reveal(), r.mend)
	}
	if err != nil {
		return err
	}
	return r.print()
}

func (r *restoration) mend(ctx context.Context, db *store.Store) error {
	engine, err := reconcile.New(ctx, db, r.config)
	if err != nil {
		return err
	}
	r.OpenOrders, err = engine.Distrust(ctx)
	if err := errors.Join(err, engine.Drain(ctx)); err != nil {
		return fmt.Errorf("mark the open orders: %w", err)
	}
	if err := r.pauseJobs(ctx, db); err != nil {
		return err
	}
	if err := r.awaitLateCalls(ctx, db, engine); err != nil {
		return err
	}
	if err := r.suspendAccess(ctx, db); err != nil {
		return err
	}
	note := fmt.Sprintf("users disabled: %d, tokens suspended: %d", len(r.DisabledUsers), len(r.SuspendedTokens))
	return db.Audit(ctx, reconcile.AuditEntry{At: reconcile.Now(), Actor: commandActor(), Action: actionRestore, Target: "database", Note: note})
}

// pauseJobs pauses the running bulk jobs, which someone may have stopped after the backup.
func (r *restoration) pauseJobs(ctx context.Context, db *store.Store) error {
	running, err := db.DueBulkJobs(ctx, reconcile.Never, math.MaxInt32)
	for _, id := range running {
		if _, err := bulk.New(bulk.Config{Store: db}).Pause(ctx, commandActor(), id); err == nil {
			r.PausedJobs++
		} else if reconcile.DenialOf(err) == "" {
			return fmt.Errorf("pause bulk job %s: %w", id, err)
		}
	}
	return err
}

// awaitLateCalls keeps the database refused until no call of the old servers can still land. A
// refund could otherwise arrive after the payment was looked up, and the goods shipped.
func (r *restoration) awaitLateCalls(ctx context.Context, db *store.Store, engine *reconcile.Engine) error {
	var window time.Duration
	for _, name := range engine.Providers() {
		profile, _ := engine.Profile(name)
		window = max(window, profile.LateWindow)
	}
	left := time.Until(r.stoppedAt.Add(window))
	if r.OpenOrders == 0 || left <= 0 {
		return nil
	}
	before, err := db.LastSweep(ctx)
	if err != nil {
		return err
	}
	remark(r.cmd, "Waiting %s: a call of the old servers can reach a provider up to %s after they stopped.", left.Round(time.Second), window)
	remark(r.cmd, "If they stopped earlier, press Ctrl-C and run this again with how long ago, like --stopped-for %s.", window)
	select {
	case <-ctx.Done():
		return errors.New("interrupted, so nothing can use this database yet; run the restore again")
	case <-time.After(left):
	}
	after, err := db.LastSweep(ctx)
	if err == nil && after != before {
		return errors.New("a server is still at work on this database; stop every one, and run the restore again")
	}
	return err
}

func (r *restoration) suspendAccess(ctx context.Context, db *store.Store) (err error) {
	if !r.cmd.Bool("keep-access") {
		disabled, err := db.SuspendAccess(ctx)
		if err != nil {
			return err
		}
		r.DisabledUsers = append(r.DisabledUsers, disabled...)
	}
	tokens, err := db.Access().Tokens(ctx)
	for _, token := range tokens {
		if token.Suspended {
			r.SuspendedTokens = append(r.SuspendedTokens, token.Name)
		}
	}
	return err
}

func (r *restoration) print() error {
	if r.cmd.Bool("json") {
		return printJSON(r.cmd, r)
	}
	say(r.cmd, "Restored. Open orders to check with the providers: %d. Bulk jobs paused: %d. Everyone is signed out.", r.OpenOrders, r.PausedJobs)
	say(r.cmd, "Orders newer than the backup are unknown here. Import the providers' statements to find them.")
	if len(r.SuspendedTokens) > 0 {
		say(r.cmd, "These API tokens are refused until you enable them. Leave out any that was revoked after the backup:")
	}
	for _, name := range r.SuspendedTokens {
		say(r.cmd, "  unstuck token enable %s", name)
	}
	if len(r.DisabledUsers) > 0 {
		say(r.cmd, "These users cannot sign in until you enable them. Their roles and passwords are those of the backup:")
	}
	for _, name := range r.DisabledUsers {
		say(r.cmd, "  unstuck user enable %s", name)
	}
	return nil
}
