package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
			root := rootCommand()
			fitForMan(root.Name, root.Commands)
			page, err := docs.ToManWithSection(root, 1)
			if err == nil {
				_, err = fmt.Fprint(cmd.Root().Writer, page)
			}
			return err
		},
	}
}

// fitForMan adds the arguments and descriptions that the library leaves out, and lists the
// settings under serve alone.
func fitForMan(parent string, commands []*cli.Command) {
	for _, cmd := range commands {
		name := parent + " " + cmd.Name
		cmd.Usage = fmt.Sprintf("`%s`: %s.\n\n%s", strings.TrimSpace(name+" "+cmd.ArgsUsage), cmd.Usage, cmd.Description)
		if settings := len(settingFlags()); cmd.Name != "serve" && len(cmd.Flags) >= settings {
			cmd.Usage += "\n\nIt also takes the flags of serve."
			cmd.Flags = slices.DeleteFunc(cmd.Flags, func(flag cli.Flag) bool {
				return flag.(cli.CategorizableFlag).GetCategory() == settingsCategory
			})
		}
		fitForMan(name, cmd.Commands)
	}
}
