package statement

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"unstuck/reconcile"
)

const (
	// MaxNoteRunes is the longest note on a finding.
	MaxNoteRunes = 2000
	flagsPerPage = 200
	// flagsAtOnce lets the orders' saves share commits.
	flagsAtOnce = 16
)

// Explain puts a note on a finding, which then no longer raises its order. An empty note takes
// the explanation back.
func (s *Service) Explain(ctx context.Context, provider, finding, note string, actor reconcile.Actor) error {
	if err := s.CheckProvider(provider); err != nil {
		return err
	}
	target := "finding " + printable(finding, 40)
	if err := s.permit(ctx, actor, ActionExplain, target); err != nil {
		return err
	}
	if utf8.RuneCountInString(note) > MaxNoteRunes {
		return reconcile.Deny(reconcile.DeniedInvalid, "a note may have %d characters; shorten it", MaxNoteRunes)
	}
	note = strings.TrimSpace(printable(note, MaxNoteRunes))
	entry := s.entry(actor, ActionExplain, target, note)
	if err := s.store.SaveNote(ctx, provider, finding, Note{Text: note, By: actor.Name, At: entry.At}, entry); err != nil {
		return err
	}
	return s.syncFlags(ctx, provider, nil)
}

// syncFlags raises the orders with an unexplained finding, and clears the rest. The intent is
// recorded first, so that a crash cannot leave an order raised that nobody would clear. One order
// that fails stops no other, and is tried again by the next call.
func (s *Service) syncFlags(ctx context.Context, provider string, progress Progress) error {
	count := progress.counter(Raising)
	var firstFailure error
	for after := ""; ; {
		flags, err := s.store.FlagsDue(ctx, provider, after, flagsPerPage)
		if err != nil || len(flags) == 0 {
			return errors.Join(err, firstFailure)
		}
		if err := s.store.RecordFlags(ctx, provider, flags, false); err != nil {
			return err
		}
		done, err := s.setFlags(ctx, flags)
		if firstFailure == nil {
			firstFailure = err
		}
		if err := s.store.RecordFlags(ctx, provider, done, true); err != nil {
			return err
		}
		count(len(flags))
		after = flags[len(flags)-1].OrderID
	}
}

func (s *Service) setFlags(ctx context.Context, flags []Flag) (done []Flag, err error) {
	var group errgroup.Group
	group.SetLimit(flagsAtOnce)
	set := make([]bool, len(flags))
	for i, flag := range flags {
		group.Go(func() error {
			err := s.flagger.Flag(ctx, flag.OrderID, reconcile.CauseStatementMismatch, flag.Raised)
			if set[i] = err == nil || reconcile.DenialOf(err) == reconcile.DeniedNotFound; set[i] { // pruned
				return nil
			}
			return fmt.Errorf("flag the order %s: %w", flag.OrderID, err)
		})
	}
	err = group.Wait()
	for i, flag := range flags {
		if set[i] {
			done = append(done, flag)
		}
	}
	return done, err
}
