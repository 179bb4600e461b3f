package rig

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"syscall"

	"github.com/jmoiron/sqlx"

	"unstuck/adapters/store"
	"unstuck/adapters/store/storetest"
)

// Postgres is a scratch server on loopback, with every durability setting at its default.
type Postgres struct {
	*Process
	port string
}

// StartPostgres serves the cluster in dir, and makes one if there is none. Under root it runs as
// the user postgres, who must be able to reach dir.
func StartPostgres(ctx context.Context, dir string, settings ...string) (*Postgres, error) {
	programs := storetest.PostgresPrograms()
	if programs == "" {
		return nil, errors.New("install PostgreSQL (apt-get install postgresql), or pass -database sqlite")
	}
	owner, err := clusterOwner(dir)
	if err != nil {
		return nil, err
	}
	data := filepath.Join(dir, "data")
	command := func(program string, args ...string) *exec.Cmd {
		cmd := Command(context.WithoutCancel(ctx), nil, append([]string{filepath.Join(programs, program), "-D", data}, args...)...)
		cmd.Dir, cmd.SysProcAttr.Credential = dir, owner
		return cmd
	}
	if _, err := os.Stat(data); err != nil {
		if _, err := Run(command("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")); err != nil {
			return nil, err
		}
	}
	server := &Postgres{}
	if server.port, err = freePort(); err != nil {
		return nil, err
	}
	args := []string{"-p", server.port, "-h", "127.0.0.1", "-k", "", "--max_connections=200", "--shared_buffers=1GB", "--max_wal_size=4GB"}
	server.Process, err = startLogged(command("postgres", append(args, settings...)...), filepath.Join(dir, "log"), func() bool {
		return Exec(ctx, server.URL("postgres"), "SELECT 1") == nil
	})
	return server, err
}

// clusterOwner makes dir, and returns whom to run as, or nil for the present user.
func clusterOwner(dir string) (*syscall.Credential, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil || os.Geteuid() != 0 {
		return nil, err
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		return nil, err
	}
	owner := &syscall.Credential{Uid: uint32(number(account.Uid)), Gid: uint32(number(account.Gid))}
	return owner, os.Chown(dir, int(owner.Uid), int(owner.Gid))
}

// URL is the address of one of the server's databases.
func (p *Postgres) URL(database string) string {
	return "postgres://postgres@127.0.0.1:" + p.port + "/" + database + "?sslmode=disable"
}

// Renew makes an empty database, in place of any that has its name.
func (p *Postgres) Renew(ctx context.Context, database string) error {
	return Exec(ctx, p.URL("postgres"), "DROP DATABASE IF EXISTS "+database+" WITH (FORCE)", "CREATE DATABASE "+database)
}

// Close shuts the server down cleanly.
func (p *Postgres) Close() { p.Stop(syscall.SIGINT) }

// Connect opens one connection to an SQLite file or a PostgreSQL URL, for plain SQL.
func Connect(ctx context.Context, database string) (*sqlx.DB, error) {
	driver := "sqlite"
	if store.IsPostgres(database) {
		driver = "pgx"
	}
	db, err := sqlx.ConnectContext(ctx, driver, database)
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

// Exec runs statements in turn, on one connection.
func Exec(ctx context.Context, database string, statements ...string) error {
	db, err := Connect(ctx, database)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// An Engine is a kind of database.
type Engine string

// The engines.
const (
	SQLite     Engine = "SQLite"
	PostgreSQL Engine = "PostgreSQL"
)
