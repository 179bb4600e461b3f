package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/jmoiron/sqlx"

	"unstuck/reconcile"
)

// A sharedName names a JSON value that every process shares.
type sharedName string

const (
	sharedSetup     sharedName = "setup"
	sharedLastSweep sharedName = "last_sweep"
)

// readShared leaves value as it is if it has never been written.
func readShared[Value any](ctx context.Context, s *Store, name sharedName, value *Value) error {
	var text []byte
	if err := s.get(ctx, &text, `SELECT value FROM shared_values WHERE name = ?`, name); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

func writeShared[Value any](ctx context.Context, db sqlx.ExtContext, name sharedName, value *Value) error {
	text, err := encode(value)
	if err != nil {
		return err
	}
	_, err = execOn(ctx, db, `INSERT INTO shared_values (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, text)
	return err
}

// Setup returns the providers and endpoints that a server last published.
func (s *Store) Setup(ctx context.Context) (setup reconcile.Setup, err error) {
	err = readShared(ctx, s, sharedSetup, &setup)
	return setup, err
}

// PublishSetup replaces the published setup. If a provider's mode has changed, the orders that
// wait because of a mode become due.
func (s *Store) PublishSetup(ctx context.Context, setup reconcile.Setup) error {
	before, unreadable := s.Setup(ctx)
	sameModes := unreadable == nil && maps.EqualFunc(before.Profiles, setup.Profiles, func(a, b reconcile.Profile) bool {
		return a.Mode == b.Mode && slices.Equal(a.ApproveAbove, b.ApproveAbove)
	})
	if err := writeShared(ctx, s.writer, sharedSetup, &setup); err != nil || sameModes {
		return err
	}
	now := reconcile.Now()
	_, err := s.exec(ctx, `UPDATE orders SET due_at = ? WHERE id `+
		s.among(`SELECT id FROM orders WHERE id IN (SELECT order_id FROM stuck_orders WHERE cause IN (?, ?)) AND due_at > ?`),
		now, reconcile.CauseObserved, reconcile.CauseAwaitingApproval, now)
	return err
}

// Pauses lists those that have not ended by now.
func (s *Store) Pauses(ctx context.Context, now reconcile.Instant) (pauses []reconcile.Pause, err error) {
	err = s.list(ctx, &pauses, `SELECT provider, paused_by AS "by", note, at, until FROM pauses WHERE until > ? ORDER BY provider`, now)
	return pauses, err
}

// SetPause replaces a provider's pause.
func (s *Store) SetPause(ctx context.Context, p reconcile.Pause, audit reconcile.AuditEntry) error {
	return s.transact(ctx, func(tx *sqlx.Tx) error {
		_, err := execOn(ctx, tx, `INSERT INTO pauses (provider, paused_by, note, at, until) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT (provider) DO UPDATE SET paused_by = excluded.paused_by, note = excluded.note, at = excluded.at, until = excluded.until`,
			p.Provider, p.By, p.Note, p.At, p.Until)
		if err != nil {
			return err
		}
		return auditOn(ctx, tx, audit)
	})
}

// Ping reports whether the database answers, and would take a write.
func (s *Store) Ping(ctx context.Context) error {
	var readOnly bool
	if err := s.get(ctx, &readOnly, s.pick(`SELECT false FROM shared_values LIMIT 1`, `SELECT pg_is_in_recovery()`)); err != nil {
		return err
	}
	if readOnly {
		return errors.New("the database is a standby")
	}
	return s.probeWrites(ctx)
}
