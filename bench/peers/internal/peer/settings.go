// Package peer holds what every peer shares: the settings, the order flow, the outgoing
// calls and the shop API. A peer adds only the way it keeps and resumes an order.
package peer

import (
	"cmp"
	"context"
	"encoding/base64"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Settings, with the names and defaults that unstuck has.
var (
	Listen      = env("LISTEN", "127.0.0.1:8080")
	Database    = env("DATABASE", "unstuck.db")
	CallTimeout = duration("CALL_TIMEOUT", "10s")
	StaleAfter  = duration("STALE_AFTER", "5m")
	SweepEvery  = duration("SWEEP_EVERY", "10s")
	RetryMax    = duration("RETRY_MAX", "5m")
	LateWindow  = duration("LATE_WINDOW", "15m")
	Concurrency = Must(strconv.Atoi(env("CONCURRENCY", "128")))

	apiToken     = env("API_TOKEN", "")
	notifyEvents = strings.Split(env("NOTIFY_EVENTS", "order.accepted,order.paid,order.completed,order.canceled"), ",")
	notifyKey    = Must(base64.StdEncoding.DecodeString(strings.TrimPrefix(env("NOTIFY_SECRET", ""), "whsec_")))
)

// PoolSize is the number of PostgreSQL connections per process.
var PoolSize = Must(strconv.Atoi(env("POOL", "24")))

// RetryMin is the first pause between retries. Pauses double from there up to RetryMax.
var RetryMin = min(100*time.Millisecond, RetryMax)

// Backoff is the pause after so many failures in a row.
func Backoff(failures int) time.Duration {
	return min(RetryMin<<min(max(failures-1, 0), 20), RetryMax)
}

// Pool connects to the PostgreSQL database.
func Pool() *pgxpool.Pool {
	config := Must(pgxpool.ParseConfig(Database))
	config.MaxConns = int32(PoolSize)
	return Must(pgxpool.NewWithConfig(context.Background(), config))
}

// Migrate runs the schema and then migrate, one replica at a time. It polls for the lock,
// because a session that waits for it would block a concurrent index build.
func Migrate(schema string, migrate func()) {
	ctx := context.Background()
	conn := Must(pgx.Connect(ctx, Database))
	defer conn.Close(ctx)
	for locked := false; !locked; time.Sleep(10 * time.Millisecond) {
		Check(conn.QueryRow(ctx, "select pg_try_advisory_lock(1)").Scan(&locked))
	}
	Must(conn.Exec(ctx, schema))
	migrate()
}

// Must and Check end the process on an error. They are for start-up.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func env(name, fallback string) string { return cmp.Or(os.Getenv("UNSTUCK_"+name), fallback) }

func duration(name, fallback string) time.Duration {
	return Must(time.ParseDuration(env(name, fallback)))
}
