package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/urfave/cli/v3"

	"unstuck/adapters/store"
	"unstuck/reconcile"
	"unstuck/reconcile/access"
	"unstuck/reconcile/bulk"
)

const actionRestore reconcile.Action = "database.restore"

func backupCommand() *cli.Command {
	return &cli.Command{
		Name:      "backup",
		Usage:     "copy an SQLite database, even while it is in use",
		ArgsUsage: "FILE",
		Description: "FILE must not exist. It holds payment tokens and password hashes, so only its owner can read it.\n" +
			"For PostgreSQL, use pg_dump.",
		Flags:  []cli.Flag{jsonFlag()},
		Action: backUp,
	}
}

func backUp(ctx context.Context, cmd *cli.Command) error {
	args, err := arguments(cmd, 1)
	if err != nil {
		return err
	}
	settings, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	if err := store.Backup(ctx, settings.Database.Reveal(), args[0]); err != nil {
		return err
	}
	return report(cmd, struct {
		File string `json:"file"`
	}{args[0]}, "Backed up to %s.", args[0])
}

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "restore",
		Usage:     "make a backup safe to work from",
		ArgsUsage: "[FILE]",
		Description: "With FILE, it creates the SQLite database from that backup. With none, it works on the database\n" +
			"as it is, as after pg_restore. Stop every server first.\n" +
			"Each open order is then checked with its providers before it moves, or raised if they cannot be asked.",
		Flags:  []cli.Flag{jsonFlag()},
		Action: restore,
	}
}

// A restoration tells what a restore did, and who has access again.
type restoration struct {
	OpenOrders int      `json:"open_orders"`
	PausedJobs int      `json:"paused_bulk_jobs"`
	Users      []string `json:"users"`
	Tokens     []string `json:"tokens"`
}

func restore(ctx context.Context, cmd *cli.Command) error {
	if cmd.NArg() > 1 {
		return wrongUsage(cmd, "give one FILE, or none")
	}
	settings, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	config := settings.Engine()
	config.Log = settings.Logger(cmd.Root().ErrWriter)
	done := restoration{Users: []string{}, Tokens: []string{}}
	mend := func(ctx context.Context, db *store.Store) error { return done.mend(ctx, db, config) }
	switch path, missing := missingFile(settings); {
	case cmd.Args().Present():
		err = store.RestoreFile(ctx, cmd.Args().First(), settings.Database.Reveal(), mend)
	case missing:
		err = fmt.Errorf("there is no database at %s; give the FILE of a backup to create it from", path)
	default:
		err = store.Restore(ctx, settings.Database.Reveal(), mend)
	}
	if err != nil {
		return err
	}
	return done.print(cmd)
}

func (r *restoration) mend(ctx context.Context, db *store.Store, config reconcile.Config) error {
	engine, err := reconcile.New(ctx, db, config)
	if err != nil {
		return err
	}
	r.OpenOrders, err = engine.Distrust(ctx)
	if err := errors.Join(err, engine.Drain(ctx)); err != nil {
		return fmt.Errorf("mark the open orders: %w", err)
	}
	// Someone may have stopped these after the backup.
	running, err := db.DueBulkJobs(ctx, reconcile.Never, math.MaxInt32)
	if err != nil {
		return err
	}
	for _, id := range running {
		if _, err := bulk.New(bulk.Config{Store: db}).Pause(ctx, commandActor(), id); err == nil {
			r.PausedJobs++
		} else if reconcile.DenialOf(err) == "" {
			return fmt.Errorf("pause bulk job %s: %w", id, err)
		}
	}
	if err := r.listAccess(ctx, db.Access()); err != nil {
		return err
	}
	return db.Audit(ctx, reconcile.AuditEntry{At: reconcile.Now(), Actor: commandActor(), Action: actionRestore, Target: "database"})
}

func (r *restoration) listAccess(ctx context.Context, records access.Reader) error {
	users, err := records.Users(ctx)
	if err != nil {
		return err
	}
	for _, user := range users {
		if !user.Disabled {
			r.Users = append(r.Users, user.Name)
		}
	}
	tokens, err := records.Tokens(ctx)
	for _, token := range tokens {
		r.Tokens = append(r.Tokens, token.Name)
	}
	return err
}

func (r *restoration) print(cmd *cli.Command) error {
	if cmd.Bool("json") {
		return printJSON(cmd, r)
	}
	say(cmd, "Restored. Open orders to check with the providers: %d. Bulk jobs paused: %d. Everyone is signed out.", r.OpenOrders, r.PausedJobs)
	if len(r.Users) > 0 {
		say(cmd, "These users can sign in as they could at the backup; repeat any later change: %s", strings.Join(r.Users, ", "))
	}
	if len(r.Tokens) > 0 {
		say(cmd, "These API tokens work; revoke again any that was revoked after the backup: %s", strings.Join(r.Tokens, ", "))
	}
	say(cmd, "Orders newer than the backup are unknown here. Import the providers' statements to find them.")
	return nil
}
