// Plain is the usual hand-written way: request rows that are pending before each call and
// updated after it, one transaction per state change, goroutines, an outbox and a sweep.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	_ "modernc.org/sqlite"

	"unstuck/bench/peers/internal/peer"
)

const schema = `
create table if not exists orders (id text primary key, body text not null, status text not null, reason text not null,
	since bigint not null, failures int not null, version int not null, due bigint) %[1]s;
create index if not exists orders_due on orders (due) where due is not null;
create table if not exists requests (order_id text, line int, attempt int, state text not null, tx text not null,
	pending text not null, primary key (order_id, line, attempt)) %[1]s;
create table if not exists outbox (order_id text, status text, primary key (order_id, status)) %[1]s;`

// An order belongs to whoever last raised its version, until it is due again.
var lease = 3*peer.CallTimeout + peer.SweepEvery

type plain struct {
	writer, reader *sqlx.DB
	turns          chan struct{} // first come, first served; database/sql picks waiters at random
	prepared       sync.Map
	skipLocked     string
}

func main() {
	p := &plain{}
	if strings.HasPrefix(peer.Database, "postgres") {
		p.writer = open("pgx", peer.Database, peer.PoolSize)
		p.reader, p.skipLocked = p.writer, "for update skip locked"
		p.writer.MustExec("select pg_advisory_xact_lock(1);" + fmt.Sprintf(schema, ""))
	} else {
		dsn := peer.Database + "?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=cache_size(-32000)"
		p.writer, p.reader = open("sqlite", dsn, 1), open("sqlite", dsn, 4)
		p.writer.MustExec(fmt.Sprintf(schema, "without rowid"))
	}
	p.turns = make(chan struct{}, p.writer.Stats().MaxOpenConnections)
	go p.sweep()
	peer.Serve(p)
}

func open(driver, dsn string, size int) *sqlx.DB {
	db := sqlx.MustOpen(driver, dsn)
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

func (p *plain) Place(ctx context.Context, o *peer.Order) (*peer.Order, error) {
	body, _ := json.Marshal(o.Request) // plain fields always encode
	err := p.write(requestRows(nil, o, statement{"insert into orders values (?, ?, ?, '', ?, 0, 0, ?) on conflict do nothing",
		[]any{o.ID, string(body), o.Status, o.Since.UnixMilli(), after(lease)}}))
	if errors.Is(err, peer.ErrMoved) {
		return nil, peer.ErrExists
	} else if err != nil {
		return nil, err
	}
	if p.round(o) != nil {
		return p.Get(ctx, o.ID)
	}
	go p.finish(o.Clone())
	return o, nil
}

func (p *plain) Cancel(_ context.Context, o *peer.Order) error {
	err := p.save(nil, o)
	if err == nil {
		go p.finish(o)
	}
	return err
}

// finish retries at once while the pause is short, and otherwise leaves the order to the sweep.
func (p *plain) finish(o *peer.Order) {
	var err error
	for err == nil && !o.Done() {
		if pause := peer.Backoff(o.Failures); o.Failures > 0 && pause < peer.SweepEvery {
			time.Sleep(pause)
		} else if o.Failures > 0 {
			err = p.write([]statement{{"update orders set due = ?, failures = ? where id = ? and version = ?", []any{after(pause), o.Failures, o.ID, o.Version}}})
			break
		}
		err = p.round(o)
	}
	report(err)
}

func (p *plain) round(o *peer.Order) error {
	if before := o.Clone(); o.Round() {
		return p.save(before, o)
	}
	return nil
}

// sweep takes over the orders whose pause or lease has run out, a bounded number at a time.
func (p *plain) sweep() {
	claim := p.writer.Rebind("update orders set due = ?, version = version + 1 where id in " +
		"(select id from orders where due <= ? order by due limit ? " + p.skipLocked + ") returning id")
	busy := make(chan struct{}, 2*peer.Concurrency)
	for range time.Tick(peer.SweepEvery) {
		for more := true; more; {
			var ids []string
			p.turns <- struct{}{}
			report(p.writer.Select(&ids, claim, after(lease), after(0), peer.Concurrency))
			<-p.turns
			for _, id := range ids {
				busy <- struct{}{}
				go func() {
					defer func() { <-busy }()
					o, err := p.Get(context.Background(), id)
					if err == nil {
						err = p.round(o)
					}
					if report(err); err == nil {
						p.finish(o)
					}
				}()
			}
			more = len(ids) == peer.Concurrency
		}
	}
}

// Get reads the order, its requests and its outbox in one snapshot.
func (p *plain) Get(_ context.Context, id string) (*peer.Order, error) {
	query, err := p.prepare(p.reader, `select o.body, o.status, o.reason, o.since, o.failures, o.version, r.line, r.attempt, r.state, r.tx, e.status
		from orders o join requests r on r.order_id = o.id left join outbox e on e.order_id = o.id where o.id = ? order by r.line, r.attempt`)
	if err != nil {
		return nil, err
	}
	rows, err := query.Query(id)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var o peer.Order
	var body []byte
	var since int64
	for rows.Next() {
		var line int
		var h peer.Hold
		var event sql.NullString
		if err := rows.Scan(&body, &o.Status, &o.Reason, &since, &o.Failures, &o.Version, &line, &h.Attempt, &h.State, &h.Tx, &event); err != nil {
			return nil, err
		}
		o.Holds = append(o.Holds[:line], h) // the latest attempt wins
		if event.Valid && !slices.Contains(o.Outbox, event.String) {
			o.Outbox = append(o.Outbox, event.String)
		}
	}
	if err := rows.Err(); err != nil {
		return nil, err
	} else if body == nil {
		return nil, peer.ErrNotFound
	}
	o.Since = time.UnixMilli(since).UTC()
	return &o, json.Unmarshal(body, &o.Request)
}

// save records one state change: the results of the last calls, and the next calls as pending.
func (p *plain) save(before, o *peer.Order) error {
	due := sql.NullInt64{Int64: after(lease), Valid: !o.Done()}
	tx := requestRows(before, o, statement{"update orders set status = ?, reason = ?, since = ?, failures = ?, due = ?, version = version + 1 where id = ? and version = ?",
		[]any{o.Status, o.Reason, o.Since.UnixMilli(), o.Failures, due, o.ID, o.Version}})
	if before != nil {
		for _, status := range slices.Concat(before.Outbox, o.Outbox) {
			if !slices.Contains(before.Outbox, status) {
				tx = append(tx, statement{"insert into outbox values (?, ?)", []any{o.ID, status}})
			} else if !slices.Contains(o.Outbox, status) {
				tx = append(tx, statement{"delete from outbox where order_id = ? and status = ?", []any{o.ID, status}})
			}
		}
	}
	o.Version++
	return p.write(tx)
}

// requestRows follows first with one statement for all the requests that have changed.
func requestRows(before, o *peer.Order, first statement) []statement {
	var args []any
	for line, h := range o.Holds {
		if before != nil && before.Holds[line].Attempt != h.Attempt {
			args = append(args, o.ID, line, before.Holds[line].Attempt, string(peer.Gone), before.Holds[line].Tx, "")
		}
		if before == nil || before.Holds[line] != h || before.Verb(line) != o.Verb(line) {
			args = append(args, o.ID, line, h.Attempt, string(h.State), h.Tx, o.Verb(line))
		}
	}
	if args == nil {
		return []statement{first}
	}
	return []statement{first, {"insert into requests values " + strings.Repeat(", (?, ?, ?, ?, ?, ?)", len(args)/6)[1:] +
		" on conflict (order_id, line, attempt) do update set state = excluded.state, tx = excluded.tx, pending = excluded.pending", args}}
}

type statement struct {
	query string
	args  []any
}

// write runs one transaction. It fails with ErrMoved if the first statement changes no row.
func (p *plain) write(statements []statement) (err error) {
	p.turns <- struct{}{}
	defer func() { <-p.turns }()
	prepared := make([]*sql.Stmt, len(statements))
	for i, s := range statements {
		if prepared[i], err = p.prepare(p.writer, s.query); err != nil {
			return err
		}
	}
	if len(statements) == 1 {
		return changedRow(prepared[0].Exec(statements[0].args...))
	}
	tx, err := p.writer.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // after a commit there is nothing to roll back
	for i, s := range statements {
		res, err := tx.Stmt(prepared[i]).Exec(s.args...)
		if i == 0 {
			err = changedRow(res, err)
		}
		if err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (p *plain) prepare(db *sqlx.DB, query string) (*sql.Stmt, error) {
	if s, ok := p.prepared.Load(query); ok {
		return s.(*sql.Stmt), nil
	}
	s, err := db.Prepare(db.Rebind(query))
	if err == nil {
		p.prepared.Store(query, s)
	}
	return s, err
}

func changedRow(res sql.Result, err error) error {
	if err != nil {
		return err
	}
	n, err := res.RowsAffected()
	if err == nil && n == 0 {
		return peer.ErrMoved
	}
	return err
}

func after(d time.Duration) int64 { return time.Now().Add(d).UnixMilli() }

func report(err error) {
	if err != nil && !errors.Is(err, peer.ErrMoved) {
		log.Print(err)
	}
}
