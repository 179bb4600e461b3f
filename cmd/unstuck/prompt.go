package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"
)

func yesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "go ahead without asking"}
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

func readPassword(ctx context.Context, cmd *cli.Command) (string, error) {
	stdin := cmd.Root().Reader
	switch {
	case isTerminal(stdin):
		return askPassword(ctx, cmd, int(stdin.(*os.File).Fd()))
	case cmd.Bool("password-stdin"):
		return await(ctx, func() (string, error) { return readLine(stdin) })
	default:
		return "", wrongUsage(cmd, "there is no terminal to ask for the password; pipe it in, with --password-stdin")
	}
}

func askPassword(ctx context.Context, cmd *cli.Command, terminal int) (string, error) {
	before, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(terminal, before) }() // Ctrl-C would leave the echo off
	var answers [2]string
	for i, prompt := range []string{"Password: ", "Again: "} {
		fmt.Fprint(cmd.Root().ErrWriter, prompt)
		answers[i], err = await(ctx, func() (string, error) {
			typed, err := term.ReadPassword(terminal)
			return string(typed), err
		})
		if remark(cmd, ""); err != nil {
			return "", err
		}
	}
	if answers[0] != answers[1] {
		return "", errors.New("the two passwords differ")
	}
	return answers[0], nil
}
