package main

import (
	"context"
	"fmt"

	docs "github.com/urfave/cli-docs/v3"
	"github.com/urfave/cli/v3"
)

// manCommand is for packagers, so that the page cannot fall behind the commands.
func manCommand() *cli.Command {
	return &cli.Command{
		Name:   "man",
		Usage:  "print the manual page",
		Hidden: true,
		Action: func(_ context.Context, cmd *cli.Command) error {
			page, err := docs.ToManWithSection(rootCommand(), 1)
			if err == nil {
				_, err = fmt.Fprint(cmd.Root().Writer, page)
			}
			return err
		},
	}
}
