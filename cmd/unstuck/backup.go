package main

import (
	"context"

	"github.com/urfave/cli/v3"

	"unstuck/adapters/store"
)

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
