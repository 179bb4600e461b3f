package store

import (
	"context"
	"slices"

	"github.com/jmoiron/sqlx"

	"unstuck/reconcile"
	"unstuck/reconcile/access"
)

// SuspendAccess suspends every stored token, and disables every user who has a password: a backup
// does not know which were revoked after it. Single sign-on has a word of its own on its users.
func (s *Store) SuspendAccess(ctx context.Context) (users []string, err error) {
	err = s.transact(ctx, func(tx *sqlx.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE tokens SET suspended = true`); err != nil {
			return err
		}
		users, err = findRows[string](ctx, tx, `UPDATE users SET disabled = true WHERE password_hash <> '' AND NOT disabled RETURNING name`)
		return err
	})
	slices.Sort(users)
	return users, err
}

// SuspendedTokens lists by name the tokens that wait to be enabled or revoked.
func (s *Store) SuspendedTokens(ctx context.Context) ([]access.Token, error) {
	return findRows[access.Token](ctx, s.reader, selectTokens+`WHERE suspended ORDER BY name`)
}

// EnableToken lets a token work again, if it is suspended, or fails with [access.ErrNoToken].
func (s *Store) EnableToken(ctx context.Context, name string, audit reconcile.AuditEntry) error {
	return s.transact(ctx, func(tx *sqlx.Tx) error {
		if found, err := execOn(ctx, tx, `UPDATE tokens SET suspended = false WHERE name = ?`, name); err != nil {
			return err
		} else if found == 0 {
			return access.ErrNoToken
		}
		return auditOn(ctx, tx, audit)
	})
}
