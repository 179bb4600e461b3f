package store

import (
	"context"
	"errors"
)

// Reach reads from a database that exists, and leaves its schema as it is.
func Reach(ctx context.Context, database string) error {
	connect := connectSQLite
	if IsPostgres(database) {
		connect = connectPostgres
	}
	s, err := connect(database)
	if err != nil {
		return err
	}
	var answer int
	return errors.Join(s.get(ctx, &answer, s.pick(`SELECT count(*) FROM sqlite_schema`, `SELECT 1`)), s.Close())
}
