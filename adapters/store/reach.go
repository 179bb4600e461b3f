package store

import (
	"context"
	"errors"
)

// Reach reads from a database that exists, and leaves its schema as it is. Like [Open], it
// refuses a backup that has not been restored.
func Reach(ctx context.Context, database string) error {
	connect := connectSQLite
	if IsPostgres(database) {
		connect = connectPostgres
	}
	s, err := connect(database)
	if err != nil {
		return err
	}
	var migrated bool
	err = s.get(ctx, &migrated, s.pick(
		`SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'schema_versions')`,
		`SELECT to_regclass('schema_versions') IS NOT NULL`))
	if err == nil && migrated {
		err = s.refuseUnrestored(ctx)
	}
	return errors.Join(err, s.Close())
}
