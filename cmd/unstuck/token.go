package main

import (
	"context"
	"time"

	"github.com/urfave/cli/v3"

	"unstuck/reconcile"
	"unstuck/reconcile/access"
)

func tokenCommand() *cli.Command {
	return &cli.Command{
		Name:  "token",
		Usage: "manage API tokens",
		Commands: []*cli.Command{
			{
				Name: "add", Usage: "make a token, and print it this once", ArgsUsage: "NAME", Action: withNewProgram(addToken),
				Flags: []cli.Flag{roleFlag(reconcile.Roles), jsonFlag()},
			},
			{Name: "list", Usage: "list the stored tokens", Flags: []cli.Flag{jsonFlag()}, Action: withProgram(listTokens)},
			{Name: "enable", Usage: "let a token that a restore suspended work again", ArgsUsage: "NAME", Flags: []cli.Flag{jsonFlag()}, Action: withProgram(enableToken)},
			{Name: "revoke", Usage: "revoke a token on every replica", ArgsUsage: "NAME", Flags: []cli.Flag{jsonFlag()}, Action: withProgram(revokeToken)},
		},
	}
}

type newToken struct {
	Name  string         `json:"name"`
	Role  reconcile.Role `json:"role"`
	Token string         `json:"token"`
}

func addToken(ctx context.Context, cmd *cli.Command, p *program) error {
	args, err := arguments(cmd, 1)
	if err != nil {
		return err
	}
	token := newToken{Name: args[0], Role: roleOf(cmd.String("role"))}
	if token.Token, err = p.access.AddToken(ctx, commandActor(), token.Name, token.Role); err != nil {
		return err
	}
	if isTerminal(cmd.Root().Writer) {
		remark(cmd, "Copy the token now. It cannot be shown again.")
	}
	return report(cmd, token, "%s", token.Token)
}

// A listedToken has a time in place of an instant.
type listedToken struct {
	access.Token
	CreatedAt time.Time `json:"created_at"`
}

func listTokens(ctx context.Context, cmd *cli.Command, p *program) error {
	tokens, err := p.access.Tokens(ctx)
	if err != nil {
		return err
	}
	return printList(cmd, "tokens", tokens,
		func(t access.Token) listedToken { return listedToken{t, t.CreatedAt.Time()} },
		[]string{"NAME", "ROLE", "STATE", "ENDS IN", "CREATED", "BY"},
		func(t access.Token) []string {
			state := "enabled"
			if t.Suspended {
				state = "suspended"
			}
			return []string{t.Name, string(t.Role), state, t.Ending, moment(ctx, t.CreatedAt), t.CreatedBy}
		})
}

func enableToken(ctx context.Context, cmd *cli.Command, p *program) error {
	args, err := arguments(cmd, 1)
	if err != nil {
		return err
	}
	if err := p.access.EnableToken(ctx, commandActor(), args[0]); err != nil {
		return err
	}
	return report(cmd, change{args[0], cmd.Name}, "Enabled %s.", args[0])
}

func revokeToken(ctx context.Context, cmd *cli.Command, p *program) error {
	args, err := arguments(cmd, 1)
	if err != nil {
		return err
	}
	if err := p.access.RevokeToken(ctx, commandActor(), args[0]); err != nil {
		return err
	}
	return report(cmd, change{args[0], cmd.Name}, "Revoked %s.", args[0])
}
