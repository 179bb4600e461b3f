// River keeps an order in one row and works it with one River job, inserted in the same
// transaction. An order that has to wait moves to a second queue, out of the checkouts' way.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"unstuck/bench/peers/internal/peer"
)

const retries = "retries"

type args struct {
	ID  string      `json:"id"`
	New *peer.Order `json:"new,omitzero"` // saves the first attempt a read
}

func (args) Kind() string { return "order" }

type backend struct {
	river.WorkerDefaults[args]
	pool    *pgxpool.Pool
	client  *river.Client[pgx.Tx]
	waiters peer.Waiters
}

func main() {
	ctx := context.Background()
	b := &backend{pool: peer.Pool()}
	driver := riverpgxv5.New(b.pool)
	peer.Migrate("create table if not exists orders (id text primary key, version int not null, state json not null)", func() {
		peer.Must(peer.Must(rivermigrate.New(driver, nil)).Migrate(ctx, rivermigrate.DirectionUp, nil))
	})

	workers := river.NewWorkers()
	river.AddWorker(workers, b)
	b.client = peer.Must(river.NewClient(driver, &river.Config{
		Workers: workers,
		Queues: map[string]river.QueueConfig{
			river.QueueDefault: {MaxWorkers: min(4*peer.Concurrency, river.QueueNumWorkersMax), FetchPollInterval: 20 * time.Millisecond},
			retries:            {MaxWorkers: min(2*peer.Concurrency, river.QueueNumWorkersMax), FetchCooldown: 20 * time.Millisecond},
		},
		FetchCooldown:        5 * time.Millisecond,
		FetchPollInterval:    100 * time.Millisecond,
		JobTimeout:           5 * peer.CallTimeout,
		RescueStuckJobsAfter: 6 * peer.CallTimeout,
		RetryPolicy:          backoff{},
		MaxAttempts:          10000,
	}))
	peer.Check(b.client.Start(ctx))
	go b.watch(ctx)
	peer.Serve(b)
}

type backoff struct{}

func (backoff) NextRetry(job *rivertype.JobRow) time.Time {
	return time.Now().Add(peer.Backoff(job.Attempt))
}

func (b *backend) Place(ctx context.Context, o *peer.Order) (*peer.Order, error) {
	return b.waiters.Await(ctx, o, func() error {
		return pgx.BeginFunc(ctx, b.pool, func(tx pgx.Tx) error {
			tag, err := tx.Exec(ctx, "insert into orders values ($1, 0, $2) on conflict do nothing", o.ID, o)
			if err != nil {
				return err
			} else if tag.RowsAffected() == 0 {
				return peer.ErrExists
			}
			_, err = b.client.InsertTx(ctx, tx, args{o.ID, o}, nil)
			return err
		})
	})
}

// watch answers the checkouts whose job another replica has picked up.
func (b *backend) watch(ctx context.Context) {
	for range time.Tick(50 * time.Millisecond) {
		if ids := b.waiters.IDs(); len(ids) > 0 {
			rows, _ := b.pool.Query(ctx, "select state from orders where id = any($1) and version > 0", pgx.QueryExecModeExec, ids)
			orders, err := pgx.CollectRows(rows, pgx.RowTo[peer.Order])
			if err != nil {
				log.Print(err)
			}
			for _, o := range orders {
				b.waiters.Tell(&o)
			}
		}
	}
}

func (b *backend) Get(ctx context.Context, id string) (*peer.Order, error) {
	var o peer.Order
	var version int
	err := b.pool.QueryRow(ctx, "select state, version from orders where id = $1", id).Scan(&o, &version)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, peer.ErrNotFound
	}
	o.Version = version
	return &o, err
}

// Cancel leaves the unwinding to the order's job, which sees the new version.
func (b *backend) Cancel(ctx context.Context, o *peer.Order) error { return b.save(ctx, o) }

func (b *backend) save(ctx context.Context, o *peer.Order) error {
	tag, err := b.pool.Exec(ctx, "update orders set state = $1, version = version + 1 where id = $2 and version = $3", o, o.ID, o.Version)
	if o.Version++; err == nil && tag.RowsAffected() == 0 {
		return peer.ErrMoved
	}
	return err
}

func (b *backend) Work(ctx context.Context, job *river.Job[args]) (err error) {
	o := job.Args.New
	if o == nil || job.Attempt > 1 {
		o, err = b.Get(ctx, job.Args.ID)
	}
	for err == nil && !o.Done() && o.Failures == 0 {
		// The job's completion is record enough of the last notification.
		if final := o.Final(); o.Round() && (!final || !o.Done()) {
			err = b.save(ctx, o)
		}
		if errors.Is(err, peer.ErrMoved) {
			o, err = b.Get(ctx, o.ID)
		}
		if err == nil {
			b.waiters.Tell(o)
		}
	}
	if err != nil || o.Done() {
		return err
	}
	if job.Queue == retries {
		var meta struct{ Snoozes int }
		_ = json.Unmarshal(job.Metadata, &meta) // absent before the first snooze
		return river.JobSnooze(peer.Backoff(meta.Snoozes + 1))
	}
	return pgx.BeginFunc(ctx, b.pool, func(tx pgx.Tx) error {
		if _, err := b.client.InsertTx(ctx, tx, args{ID: o.ID}, &river.InsertOpts{Queue: retries}); err != nil {
			return err
		}
		_, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
		return err
	})
}
