package store

import (
	"context"
	"errors"
)

// Reach reads from a database that exists, and leaves its schema as it is. Like [Open], it
// refuses one from a newer release, and a backup that has not been restored.
func Reach(ctx context.Context, database string) error {
	s, err := connect(database)
	if err != nil {
		return err
	}
	return errors.Join(s.checkUsable(ctx), s.Close())
}

func (s *Store) hasSchema(ctx context.Context) (has bool, err error) {
	err = s.get(ctx, &has, s.pick(
		`SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'schema_versions')`,
		`SELECT to_regclass('schema_versions') IS NOT NULL`))
	return has, err
}

func (s *Store) checkUsable(ctx context.Context) error {
	if has, err := s.hasSchema(ctx); err != nil || !has {
		return err
	}
	var version int
	if err := s.get(ctx, &version, readVersion); err != nil {
		return err
	}
	if err := s.refuseNewer(version); err != nil {
		return err
	}
	return s.refuseUnrestored(ctx)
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
