package store

import (
	"context"
	"database/sql"
	"reflect"
	"slices"

	"github.com/jmoiron/sqlx"
)

// execRows writes many rows in one transaction: on SQLite by a statement with named parameters for
// each, and on PostgreSQL by one [clause].
func execRows[Row any](ctx context.Context, s *Store, forSQLite, forPostgres string, rows []Row) error {
	if s.dialect == dialectPostgres {
		statement, arrays := overArrays(forPostgres, rows)
		_, err := s.exec(ctx, statement, arrays...)
		return err
	}
	return s.transact(ctx, func(tx *sqlx.Tx) error { return execRowsIn(ctx, s, tx, forSQLite, forPostgres, rows) })
}

// execRowsIn is [execRows] in a transaction that is already open.
func execRowsIn[Row any](ctx context.Context, s *Store, tx *sqlx.Tx, forSQLite, forPostgres string, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	if s.dialect == dialectPostgres {
		statement, arrays := overArrays(forPostgres, rows)
		_, err := tx.ExecContext(ctx, statement, arrays...)
		return err
	}
	named, err := tx.PrepareNamed(forSQLite)
	if err != nil {
		return err
	}
	defer named.Close()
	_, err = execStatement(&sqliteStatement{named: named, bound: named.Stmt.Stmt, tx: tx}, rows)
	return err
}

// A sqliteStatement finds its parameters among a row's fields once, where sqlx would for each row.
type sqliteStatement struct {
	named      *sqlx.NamedStmt
	parameters []column
	args       []any
	// bound is the statement in the transaction tx.
	bound *sql.Stmt
	tx    *sqlx.Tx
}

// execStatement runs a statement for each row, and reports whether that changed anything. It takes
// no context: with one that can end, the driver would start a goroutine for each row.
func execStatement[Row any](statement *sqliteStatement, rows []Row) (changed bool, err error) {
	if statement.parameters == nil {
		columns := columnsOf[Row]()
		for _, name := range statement.named.Params {
			statement.parameters = append(statement.parameters, columns[slices.IndexFunc(columns, func(c column) bool { return c.name == name })])
		}
		statement.args = make([]any, len(statement.parameters))
	}
	for i := range rows {
		row := reflect.ValueOf(&rows[i]).Elem()
		for j, parameter := range statement.parameters {
			statement.args[j] = parameter.value(row)
		}
		result, err := statement.bound.Exec(statement.args...)
		if err != nil {
			return false, err
		}
		affected, err := result.RowsAffected()
		if err != nil {
			return false, err
		}
		changed = changed || affected > 0
	}
	return changed, nil
}

func overArrays[Row any](text string, rows []Row) (statement string, arrays []any) {
	c := clause{sql: text, columns: columnsOf[Row]()}
	return c.text(1), arraysOf(c.columns, appendValues(nil, rows))
}
